package fsm

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func specOf(work, revision string) *pb.JobSpec {
	switch work {
	case "exec":
		return &pb.JobSpec{Work: &pb.JobSpec_Exec{Exec: &pb.Exec{Argv: []string{"true"}}}}
	case "ping":
		return &pb.JobSpec{Work: &pb.JobSpec_Ping{Ping: &pb.Ping{}}}
	}
	return &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: revision, DryRun: work == "dry run"}}}
}

// submitWork gives the whole fleet a job of any kind.
func (s *scenario) submitWork(work string, rollout *pb.Rollout, stages ...*storepb.Stage) string {
	s.jobs++
	job := &storepb.Job{Id: fmt.Sprint(s.jobs), Spec: specOf(work, "r2")}
	wire.SetRollout(job.Spec, rollout)
	s.do(&storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{Job: job, Nodes: sortedKeys(s.nodes), Stages: stages}}})
	return job.Id
}

func steerCommand(job string, action pb.SteerJobRequest_Action) *storepb.Command {
	request := &pb.SteerJobRequest{Id: job, Request: fmt.Sprint(job, action), Action: action}
	return &storepb.Command{Change: &storepb.Command_SteerJob{SteerJob: request}}
}

func (s *scenario) wantDeadlines(job, want string) {
	s.t.Helper()
	var nodes []string
	s.EachDueTask(func(record *storepb.Job, task *storepb.Task) {
		if record.Id == job {
			nodes = append(nodes, task.Node)
		}
	})
	s.want("the nodes with a deadline", slices.Sorted(slices.Values(nodes)), want)
}

func forEachWork(t *testing.T, test func(s *scenario, work string)) {
	for _, work := range []string{"apply", "exec", "ping"} {
		t.Run(work, func(t *testing.T) { test(convergedScenario(t, "a", "b", "c", "d", "e"), work) })
	}
}

func TestEveryKindOfWorkInTheAPIHasOneKind(t *testing.T) {
	fields := (&pb.JobSpec{}).ProtoReflect().Descriptor().Oneofs().ByName("work").Fields()
	for i := range fields.Len() {
		spec := &pb.JobSpec{}
		spec.ProtoReflect().Mutable(fields.Get(i))
		if matching := slices.DeleteFunc(slices.Clone(kinds), func(k *kind) bool { return !k.matches(spec) }); len(matching) != 1 {
			t.Errorf("%d entries of kinds match %s", len(matching), fields.Get(i).Name())
		}
	}
}

func TestAnyWorkGoesInBatchesAfterItsCanariesAndSoaks(t *testing.T) {
	forEachWork(t, func(s *scenario, work string) {
		job := s.submitWork(work, &pb.Rollout{Canary: 1, Soak: durationpb.New(time.Minute)}, stage(2, "a b c d e"))
		s.want("its position", s.Job(job).Position, "at batch 1 of 3 (canaries of a b c d e)")
		s.turn(job, "a=ok")
		for _, batch := range []string{"b=ok c=ok", "d=ok e=ok"} {
			s.turn(job, "")
			s.wantDeadlines(job, "[]")
			s.reload()
			s.do(&storepb.Command{Change: &storepb.Command_TimeUp{TimeUp: &storepb.TimeUp{Job: job, Soaking: s.PausedOrSoaking()[0].RolloutState.Soaking}}})
			s.turn(job, batch)
		}
		s.wantJob(job, "succeeded a=ok b=ok c=ok d=ok e=ok")
	})
}

func TestAnyWorkStopsAtItsFailureBudget(t *testing.T) {
	forEachWork(t, func(s *scenario, work string) {
		job := s.submitWork(work, &pb.Rollout{MaxFailures: 1}, stage(1, "a b c d e"))
		s.turn(job, "a=failed")
		s.turn(job, "b=ok")
		s.wantDeadlines(job, "[c]")
		s.finishTasks(s.endOf(job, "c", "unreachable"))
		s.wantJob(job, "failed a=failed b=ok c=unreachable d=skipped e=skipped")
	})
}

func TestAnyWorkIsPausedResumedAndCancelled(t *testing.T) {
	forEachWork(t, func(s *scenario, work string) {
		job := s.submitWork(work, nil, stage(2, "a b c d e"))
		s.turn(job, "a=ok b=ok")
		s.do(steerCommand(job, pb.SteerJobRequest_ACTION_PAUSE))
		s.wantJob(job, "paused a=ok b=ok c=pending d=pending e=pending")
		s.want("offers", s.Offers("c"), "[]")
		s.wantDeadlines(job, "[]")
		s.do(steerCommand(job, pb.SteerJobRequest_ACTION_RESUME))
		s.wantDeadlines(job, "[c d]")
		s.turn(job, "c=ok d=ok")
		s.do(steerCommand(job, pb.SteerJobRequest_ACTION_CANCEL))
		s.wantJob(job, "cancelled a=ok b=ok c=ok d=ok e=skipped")
		s.want("open rollouts", len(s.rollouts), "0")
	})
}

func TestOnlyAnApplyChangesANodesRecordOrStartsNewNodesTogether(t *testing.T) {
	for _, work := range []string{"exec", "ping"} {
		s := newScenario(t, "a", "b")
		before := fmt.Sprint(s.Nodes())
		job := s.submitWork(work, nil, together(stage(1, "a b")))
		s.turn(job, "a=changed")
		s.turn(job, "b=changed")
		s.want("the nodes after the "+work, s.Nodes(), before)
	}
}

func TestADryRunIgnoresItsRollout(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	s.turn(s.submitWork("dry run", &pb.Rollout{Canary: 1, Rollback: true}, stage(1, "a b")), "a=failed b=changed")
	s.want("open jobs", len(s.openJobs), "0")
}

func TestRolloutsOfCommandsAndAppliesWaitForEachOther(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	apply, exec := s.submitWork("apply", nil, stage(1, "a b")), s.submitWork("exec", nil, stage(1, "a b"))
	later := s.submitWork("apply", nil)
	s.turn(apply, "a=ok")
	s.turn(exec, "")
	s.want("the exec's position", s.Job(exec).Position, "waiting for the earlier job "+apply)
	s.turn(s.submitWork("ping", nil, stage(0, "a b")), "a=ok b=ok")
	s.turn(apply, "b=ok")
	s.turn(exec, "a=ok")
	s.turn(later, "")
	s.want("the later apply's position", s.Job(later).Position, "waiting for the earlier job "+exec)
	s.do(steerCommand(exec, pb.SteerJobRequest_ACTION_PAUSE))
	s.turn(s.submitWork("exec", nil), "a=ok b=ok")
	s.do(steerCommand(exec, pb.SteerJobRequest_ACTION_RESUME))
	s.turn(exec, "b=ok")
	s.turn(later, "a=ok b=ok")
}

func TestAPingInBatchesAndAPausedPlainExecHoldNothingUp(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	ping, exec := s.submitWork("ping", nil, stage(1, "a b")), s.submitWork("exec", nil)
	s.do(steerCommand(exec, pb.SteerJobRequest_ACTION_PAUSE))
	plain := s.submitWork("apply", nil)
	s.want("the apply's position", s.Job(plain).Position, "")
	s.turn(exec, "")
	s.turn(plain, "a=ok b=ok")
	s.turn(s.submitWork("apply", nil, stage(0, "a b")), "a=ok b=ok")
	s.turn(ping, "a=ok")
	s.do(steerCommand(exec, pb.SteerJobRequest_ACTION_RESUME))
	s.turn(exec, "a=ok b=ok")
}

func TestAPongCountsDuringAPauseButNotBeforeItsBatch(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	job := s.submitWork("ping", nil, stage(1, "a b"))
	s.do(steerCommand(job, pb.SteerJobRequest_ACTION_PAUSE))
	s.finishTasks(s.endOf(job, "b", "ok"), s.endOf(job, "a", "ok"))
	s.wantJob(job, "paused a=ok b=pending")
}

func TestInVersion1OnlyAnApplyHasBatchesAndPauses(t *testing.T) {
	for _, work := range []string{"dry run", "exec", "ping"} {
		s := convergedScenario(t, "a", "b")
		s.version = firstVersion
		job := s.submitWork(work, nil, stage(1, "a b"))
		if err := s.Apply(steerCommand(job, pb.SteerJobRequest_ACTION_PAUSE)); err == nil {
			t.Errorf("a %s was paused", work)
		}
		s.turn(job, "a=ok b=ok")
	}
}
