package fsm

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// convergedScenario has r1 as every node's desired state, and as the fleet default.
func convergedScenario(t *testing.T, nodes ...string) *scenario {
	s := newScenario(t, nodes...)
	s.end(s.submit("r1", nodes...), "ok", &pb.Upkeep{OnFleetChange: []string{"cni"}})
	return s
}

func stage(batch int32, nodes string) *storepb.Stage {
	return &storepb.Stage{Name: nodes, Batch: batch, Nodes: strings.Fields(nodes)}
}

func together(stage *storepb.Stage) *storepb.Stage {
	stage.NewTogether = true
	return stage
}

// roll applies to the whole fleet.
func (s *scenario) roll(apply *pb.Apply, stages ...*storepb.Stage) string {
	s.jobs++
	job := &storepb.Job{Id: fmt.Sprint(s.jobs), WholeFleet: true, Spec: &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: apply}}}
	s.do(&storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{Job: job, Nodes: sortedKeys(s.nodes), Stages: stages}}})
	return job.Id
}

// turn checks who is offered a job, has them all claim it, and then ends each with its status, as in "a=ok b=failed".
func (s *scenario) turn(job, ends string) {
	s.t.Helper()
	var offered, wanted []string
	var tasks []*storepb.Task
	for _, node := range sortedKeys(s.nodes) {
		if s.Offered(job, node) {
			offered = append(offered, node)
			s.do(&storepb.Command{Change: &storepb.Command_StartTasks{StartTasks: &storepb.StartTasks{Tasks: []*storepb.TaskRef{{Job: job, Node: node}}}}})
		}
	}
	for end := range strings.FieldsSeq(ends) {
		node, status, _ := strings.Cut(end, "=")
		wanted, tasks = append(wanted, node), append(tasks, s.endOf(job, node, status))
	}
	s.want("the nodes offered "+job, offered, fmt.Sprint(wanted))
	s.finishTasks(tasks...)
}

func (s *scenario) endOf(job, node, status string) *storepb.Task {
	task := &storepb.Task{Job: job, Node: node, Status: status, Presumed: status == "interrupted", Counts: &pb.StateCounts{Total: 1, Changed: 1}}
	if _, open := s.Task(job, node); status == "rolled-back" {
		task.Undo = storepb.UndoStep_UNDO_STEP_ANSWERED
	} else if IsUndo(open) {
		task.Undo = open.Undo
	}
	return task
}

func (s *scenario) finishTasks(tasks ...*storepb.Task) {
	s.do(&storepb.Command{Change: &storepb.Command_EndTasks{EndTasks: &storepb.EndTasks{Tasks: tasks}}})
}

func (s *scenario) want(what string, got any, want string) {
	s.t.Helper()
	if fmt.Sprint(got) != want {
		s.t.Fatalf("%s: %v, want %s", what, got, want)
	}
}

func (s *scenario) wantJob(id, want string) {
	s.t.Helper()
	job, tasks := s.Tasks(id)
	got := job.Status
	for _, task := range tasks {
		got += " " + task.Node + "=" + task.Status
	}
	s.want("job "+id, got, want)
}

func TestCanariesKeepToTheirStageAndNewNodesGoTogether(t *testing.T) {
	s := convergedScenario(t, "m1", "m2", "m3", "w1", "w2", "w3")
	s.join("m4")
	s.join("w4")
	workers := stage(0, "w1 w2 w3 w4")
	workers.Percent = 34
	job := s.roll(&pb.Apply{Revision: "r2", Rollout: &pb.Rollout{Canary: 2}}, together(stage(1, "m1 m2 m3 m4")), together(workers))
	for _, batch := range []string{"m1=ok", "m2=ok", "m4=ok w4=ok", "m3=ok", "w1=ok w2=ok", "w3=ok"} {
		s.turn(job, batch)
	}
	s.want("the fleet default", s.FleetDefault(), "r2")
}

func TestBatchesAndCanariesHoldForNewNodes(t *testing.T) {
	s := newScenario(t, "a", "b", "c", "d", "e")
	job := s.roll(&pb.Apply{Revision: "r1"}, stage(1, "a b"), together(stage(1, "c d e")))
	s.turn(job, "a=ok")
	s.turn(job, "b=failed")
	s.wantJob(job, "failed a=ok b=failed c=skipped d=skipped e=skipped")

	job = s.roll(&pb.Apply{Revision: "r1", Rollout: &pb.Rollout{Canary: 2}}, together(stage(0, "a b c d e")))
	for _, batch := range []string{"a=ok", "b=ok", "c=ok d=ok e=ok"} {
		s.turn(job, batch)
	}
}

// rollOn applies to some nodes of one stage.
func (s *scenario) rollOn(nodes string, limit int32) string {
	s.jobs++
	part := &storepb.Stage{Name: "etcd", Batch: limit, Limit: limit, Nodes: strings.Fields(nodes)}
	job := &storepb.Job{Id: fmt.Sprint(s.jobs), Spec: &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: "r2"}}}}
	s.do(&storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{Job: job, Nodes: part.Nodes, Stages: []*storepb.Stage{part}}}})
	return job.Id
}

func (s *scenario) start(job, node string) {
	s.do(&storepb.Command{Change: &storepb.Command_StartTasks{StartTasks: &storepb.StartTasks{Tasks: []*storepb.TaskRef{{Job: job, Node: node}}}}})
}

func TestAStagesSizeCountsAcrossJobs(t *testing.T) {
	s := convergedScenario(t, "a", "b", "c")
	first, second := s.rollOn("a", 1), s.rollOn("b c", 1)
	s.start(first, "a")
	s.start(second, "b")
	s.wantJob(second, "running b=pending c=pending")
	s.want("its position", s.Job(second).Position, "waiting at batch 1 of 2 (etcd), since the job "+first+" is at work in the same stage")
	s.EachDueTask(func(_ *storepb.Job, task *storepb.Task) { s.want("the node with a deadline", task.Node, "a") })

	var woken []string
	s.OnWake(func(node string) { woken = append(woken, node) })
	s.now = s.now.Add(time.Hour)
	s.finishTasks(s.endOf(first, "a", "ok"))
	if record, _ := s.Task(second, "b"); !record.Turn.AsTime().Equal(s.now) || !slices.Contains(woken, "b") {
		t.Errorf("b's deadline counts from %v, and %v were woken", record.Turn.AsTime(), woken)
	}
	s.turn(second, "b=ok")
	s.turn(second, "c=ok")
}

func TestANodeIsNewUntilItHasRunWhatIsApplied(t *testing.T) {
	s := newScenario(t, "a", "b", "c")
	all := together(stage(1, "a b c"))
	s.turn(s.roll(&pb.Apply{Revision: "r1", Sls: []string{"base"}}, all), "a=ok b=ok c=ok")
	again := s.roll(&pb.Apply{Revision: "r1", Sls: []string{"base"}}, all)
	s.turn(again, "a=failed")
	s.wantJob(again, "failed a=failed b=skipped c=skipped")

	first, queued := s.roll(&pb.Apply{Revision: "r1"}, all), s.roll(&pb.Apply{Revision: "r2"}, all)
	s.finishTasks(s.endOf(first, "b", "failed"))
	s.turn(queued, "")
	s.turn(first, "a=ok c=failed")
	s.turn(queued, "b=ok c=ok")
	s.turn(queued, "a=ok")
}

func TestAutomaticJobsWaitForARolloutAndFollowStages(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	job := s.roll(&pb.Apply{Revision: "r1", Sls: []string{"web"}}, stage(1, "a b"))
	s.turn(job, "a=ok")
	s.join("c")
	s.wantDue(fleetChange)
	s.turn(job, "b=ok")
	s.wantDue(fleetChange, "a", "b")
	for _, node := range []string{"a", "b"} {
		automatic := &storepb.SubmitAutomaticJob{Job: node, Automatic: fleetChange, Nodes: []string{node}, Stages: []*storepb.Stage{stage(1, node)}}
		s.do(&storepb.Command{Change: &storepb.Command_SubmitAutomaticJob{SubmitAutomaticJob: automatic}})
	}
	s.turn("b", "")
	s.turn("a", "a=ok")
	s.turn("b", "b=ok")
}

func TestRetentionKeepsWhatARollbackNeeds(t *testing.T) {
	s := convergedScenario(t, "a")
	for range 2 {
		s.end(s.submit("r2", "a"), "ok", nil)
	}
	s.now = s.now.Add(time.Hour)
	s.do(&storepb.Command{Change: &storepb.Command_Prune{Prune: &storepb.Prune{}}})
	if _, previous := s.Defaults(); len(s.jobList) > 0 || previous.GetRevision() != "r1" || s.Revision("r1") == nil || s.LastApplied("r1") == nil {
		t.Errorf("after pruning there are %d jobs, and the previous default is %v", len(s.jobList), previous)
	}
}

func TestAnApplyBehindAPausedOneSaysSo(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	paused, behind, beside := s.submit("r2", "a"), s.submit("r1", "a"), s.submit("r1", "b")
	pause := &pb.SteerJobRequest{Id: paused, Request: "p", Action: pb.SteerJobRequest_ACTION_PAUSE}
	s.do(&storepb.Command{Change: &storepb.Command_SteerJob{SteerJob: pause}})
	s.want("the job behind it", s.Job(behind).Position, "waiting for the earlier job "+paused)
	s.want("the job beside it", s.Job(beside).Position, "")
}
