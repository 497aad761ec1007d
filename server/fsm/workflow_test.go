package fsm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/event"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

type requisites = storepb.Requisites

func jobStep(id string, r *requisites) *storepb.Step {
	return &storepb.Step{Id: id, Requisites: r, Action: &storepb.Step_Job{Job: &storepb.JobStep{SealedSpec: []byte("sealed")}}}
}

func waitStep(id, tag string, ids ...string) *storepb.Step {
	return &storepb.Step{Id: id, Action: &storepb.Step_Wait{Wait: &storepb.WaitStep{Tag: tag, Key: "id", Ids: ids, Timeout: durationpb.New(time.Minute)}}}
}

func fixedStep(id string, failed, changed bool, r *requisites) *storepb.Step {
	return &storepb.Step{Id: id, Requisites: r, Action: &storepb.Step_Fixed{Fixed: &storepb.FixedStep{Failed: failed, Changed: changed}}}
}

func parallel(step *storepb.Step) *storepb.Step {
	step.Parallel = true
	return step
}

func workflowCommand(id string, dryRun bool, steps ...*storepb.Step) *storepb.Command {
	record := &storepb.Workflow{Id: id, Spec: &pb.WorkflowSpec{Revision: "r2", Sls: "ops", DryRun: dryRun}}
	return &storepb.Command{Change: &storepb.Command_SubmitWorkflow{SubmitWorkflow: &storepb.SubmitWorkflow{Workflow: record, Steps: steps}}}
}

// stepCommand is what a leader commits for a step.
func stepCommand(workflow string, position int, work, nodes string, stages ...*storepb.Stage) *storepb.Command {
	job := &storepb.Job{Id: StepJobID(workflow, position), Spec: specOf(work, "r2"), Step: &storepb.StepRef{Workflow: workflow, Position: int32(position)}}
	return &storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{Job: job, Nodes: strings.Fields(nodes), Stages: stages}}}
}

func endStepCommand(position int, status string, nodes ...string) *storepb.Command {
	return &storepb.Command{Change: &storepb.Command_EndStep{EndStep: &storepb.EndStep{Workflow: "w", Step: int32(position), Status: status, Nodes: nodes}}}
}

// step submits the job of a step of the workflow w.
func (s *scenario) step(position int, work, nodes string, stages ...*storepb.Stage) string {
	s.t.Helper()
	s.do(stepCommand("w", position, work, nodes, stages...))
	return StepJobID("w", position)
}

func (s *scenario) wantSteps(want string) {
	s.t.Helper()
	s.reload()
	w := s.Workflow("w")
	got := w.Status
	for _, step := range w.Steps {
		got += " " + step.Id + "=" + step.Status
	}
	s.want("the workflow", got, want)
}

func (s *scenario) wantRefusal(command *storepb.Command, cause string) {
	s.t.Helper()
	before := describe(s.t, s.State)
	command.Time = timestamppb.New(s.now)
	if err := s.Apply(command); err == nil || !strings.Contains(err.Error(), cause) {
		s.t.Fatalf("got %v, want a refusal with %q", err, cause)
	}
	if describe(s.t, s.State) != before {
		s.t.Fatal("a refused command changed the state")
	}
}

func (s *scenario) send(node, tag string) {
	s.jobs++
	sent := &storepb.StoredEvent{Request: uint64(s.jobs), Event: &pb.Event{Type: tag, Node: node}}
	s.do(&storepb.Command{Change: &storepb.Command_AddEvents{AddEvents: &storepb.AddEvents{Sent: []*storepb.StoredEvent{sent}}}})
}

func (s *scenario) workflowTimeUpAfter(pause time.Duration) {
	s.now = s.now.Add(pause)
	s.do(&storepb.Command{Change: &storepb.Command_WorkflowTimeUp{WorkflowTimeUp: &storepb.WorkflowTimeUp{Workflow: "w"}}})
}

func TestAStepsJobIsAcceptedOnceAndOnlyWhenItIsDue(t *testing.T) {
	s := newScenario(t, "a")
	s.do(workflowCommand("w", false, jobStep("one", nil), jobStep("two", nil)))
	notDue := ErrStepNotDue.Error()
	s.wantRefusal(stepCommand("w", 1, "exec", "a"), notDue)
	s.wantRefusal(stepCommand("other", 0, "exec", "a"), notDue)
	job := s.step(0, "exec", "a")
	s.wantRefusal(stepCommand("w", 0, "exec", "a"), notDue)
	s.wantRefusal(endStepCommand(0, "failed"), notDue)
	s.wantRefusal(stepCommand("w", 1, "exec", "a"), notDue)
	s.want("the job's step", s.Job(job).Workflow+" "+s.Job(job).Step, "w one")
	s.turn(job, "a=ok")
	s.do(workflowCommand("w", false, jobStep("one", nil), jobStep("two", nil)))
	s.wantSteps("running one=changed two=pending")
	s.do(endStepCommand(1, "failed"))
	s.wantRefusal(stepCommand("w", 1, "exec", "a"), notDue)
	s.wantSteps("failed one=changed two=failed")
	if strings.Contains(string(encode(t, s.Snapshot())), "sealed") {
		t.Error("a finished workflow has kept its sealed steps")
	}
}

func TestAJobAndAWorkflowCannotShareAnID(t *testing.T) {
	s := newScenario(t, "a")
	s.do(pingCommand("taken", "a"))
	s.wantRefusal(workflowCommand("taken", false), "another job has the ID")
	s.do(workflowCommand("w", false, jobStep("one", nil)))
	s.wantRefusal(pingCommand("w", "a"), "another job has the ID")
	s.do(pingCommand(StepJobID("w", 0), "a"))
	s.wantRefusal(stepCommand("w", 0, "ping", "a"), "another job has the ID")
	s.wantRefusal(workflowCommand("x", false, jobStep("one", &requisites{Require: []int32{0}})), "before one of its requisites")
}

func TestWhichNodesOfAStepMayFail(t *testing.T) {
	for _, test := range []struct {
		step       *storepb.JobStep
		ends, want string
	}{
		{&storepb.JobStep{}, "a=ok b=ok c=ok", "ok "},
		{&storepb.JobStep{}, "a=ok b=changed c=ok", "changed "},
		{&storepb.JobStep{}, "a=ok b=failed c=interrupted", "failed Failed on b, c."},
		{&storepb.JobStep{AllowFail: 1}, "a=ok b=failed c=ok", "changed Failed on b, which the step allows."},
		{&storepb.JobStep{AllowFail: 1}, "a=ok b=failed c=failed", "failed Failed on b, c."},
		{&storepb.JobStep{AllowFail: 1, FailMinions: []string{"c"}}, "a=ok b=failed c=failed", "changed Failed on b, c, which the step allows."},
		{&storepb.JobStep{FailMinions: []string{"c"}}, "a=ok b=failed c=ok", "failed Failed on b."},
	} {
		s := newScenario(t, "a", "b", "c")
		s.do(workflowCommand("w", false, &storepb.Step{Action: &storepb.Step_Job{Job: test.step}}))
		s.turn(s.step(0, "apply", "a b c"), test.ends)
		step := s.Workflow("w").Steps[0]
		s.want(test.ends, step.Status+" "+step.Comment, test.want)
	}
}

func TestAStepThatARolloutHasStoppedFailsWhateverItAllows(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	s.do(workflowCommand("w", false, &storepb.Step{Action: &storepb.Step_Job{Job: &storepb.JobStep{AllowFail: 5}}}))
	s.turn(s.step(0, "apply", "a b", stage(1, "a b")), "a=failed")
	s.wantSteps("failed =failed")
}

func TestAWaitCountsEventsFromTheStartOfTheJobBeforeIt(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.do(workflowCommand("w", false, jobStep("first", nil), jobStep("cause", nil), fixedStep("note", false, false, nil), waitStep("wait", "app/*", "a", "b")))
	job := s.step(0, "exec", "a")
	s.send("b", "app/up")
	s.turn(job, "a=ok")
	job = s.step(1, "exec", "a")
	s.send("a", "app/up")
	s.send("b", "other")
	s.turn(job, "a=ok")
	s.wantSteps("running first=changed cause=changed note=ok wait=running")
	s.want("its comment", s.Workflow("w").Steps[3].Comment, "waiting for app/* from b")
	s.send("b", "app/up")
	s.wantSteps("succeeded first=changed cause=changed note=ok wait=changed")
}

func TestOneEventEndsOneOfTwoWaitsInARow(t *testing.T) {
	s := newScenario(t, "a")
	s.do(workflowCommand("w", false, waitStep("one", "up", "a"), waitStep("two", "up", "a")))
	s.send("a", "up")
	s.wantSteps("running one=changed two=running")
	s.send("a", "up")
	s.wantSteps("succeeded one=changed two=changed")
}

func TestOnlyAStartAfterTheCauseIsAwaited(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.do(workflowCommand("w", false, jobStep("reboot", nil), waitStep("wait", "salt/minion/*/start", "a")))
	awaited := func(node string, offset time.Duration) bool {
		return workflowsAwait(&s.data, &pb.Event{Type: event.NodeStarted, Node: node, Time: timestamppb.New(s.now.Add(offset))})
	}
	s.want("before the step", awaited("a", time.Second), "false")
	s.step(0, "exec", "a")
	s.want("an earlier start, a later one, and another node's", []bool{awaited("a", -time.Second), awaited("a", time.Second), awaited("b", time.Second)}, "[false true false]")
}

func TestAWaitEndsByTheTimeInTheLog(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.do(workflowCommand("w", false, waitStep("wait", "up", "a", "b"), fixedStep("mend", false, true, &requisites{OnFail: []int32{0}})))
	s.send("a", "up")
	s.workflowTimeUpAfter(59 * time.Second)
	s.want("overdue", len(s.OverdueWorkflows(s.now)), "0")
	s.wantSteps("running wait=running mend=pending")
	s.want("overdue", len(s.OverdueWorkflows(s.now.Add(time.Second))), "1")
	s.workflowTimeUpAfter(time.Second)
	s.wantSteps("failed wait=failed mend=changed")
	s.want("its comment", s.Workflow("w").Steps[0].Comment, "No event up came for b within 1m0s.")
}

func TestPausingAndCancellingReachTheRunningStep(t *testing.T) {
	s := convergedScenario(t, "a", "b", "c")
	s.do(workflowCommand("w", false, parallel(waitStep("wait", "up", "a")), jobStep("roll", nil), jobStep("mend", &requisites{OnFail: []int32{1}})))
	job := s.step(1, "apply", "a b c", stage(1, "a b c"))
	s.turn(job, "a=ok")
	s.do(steerCommand("w", pb.SteerJobRequest_ACTION_PAUSE))
	s.wantSteps("paused wait=running roll=running mend=pending")
	s.turn(job, "")
	s.do(steerCommand("w", pb.SteerJobRequest_ACTION_RESUME))
	s.start(job, "b")
	s.do(steerCommand("w", pb.SteerJobRequest_ACTION_CANCEL))
	s.wantSteps("cancelled wait=skipped roll=running mend=skipped")
	s.finishTasks(s.endOf(job, "b", "ok"))
	s.wantJob(job, "cancelled a=ok b=ok c=skipped")
	s.wantSteps("cancelled wait=skipped roll=failed mend=skipped")
	s.want("open workflows", len(s.openWorkflows), "0")
}

func TestAPausedWorkflowStartsNoStepAndIsCancelledInTheEnd(t *testing.T) {
	s := newScenario(t, "a")
	s.do(workflowCommand("w", false, jobStep("one", nil)))
	s.do(steerCommand("w", pb.SteerJobRequest_ACTION_PAUSE))
	s.want("due steps", len(s.DueSteps()), "0")
	s.wantRefusal(stepCommand("w", 0, "exec", "a"), "not due")
	s.workflowTimeUpAfter(MaxPause + time.Second)
	s.wantSteps("cancelled one=skipped")
	s.wantRefusal(steerCommand("w", pb.SteerJobRequest_ACTION_RESUME), "already ended")
}

func TestCancellingAStepsJobCancelsItsWorkflow(t *testing.T) {
	s := convergedScenario(t, "a", "b", "c")
	s.do(workflowCommand("w", false, parallel(jobStep("one", nil)), jobStep("two", nil), jobStep("three", nil)))
	s.step(0, "apply", "a b", stage(1, "a b"))
	job := s.step(1, "exec", "c")
	s.start(job, "c")
	s.do(steerCommand(job, pb.SteerJobRequest_ACTION_CANCEL))
	s.wantSteps("cancelled one=failed two=running three=skipped")
}

func TestADryRunSaysWhatItCannotKnow(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.do(workflowCommand("w", true,
		jobStep("call", nil), jobStep("same", nil), jobStep("other", nil), waitStep("wait", "up", "a"),
		fixedStep("after-call", false, true, &requisites{OnChanges: []int32{0}}),
		fixedStep("after-same", false, true, &requisites{OnChanges: []int32{1}}),
		fixedStep("after-other", false, true, &requisites{OnChanges: []int32{2}}),
		fixedStep("alarm", true, false, &requisites{OnFail: []int32{3}}),
	))
	s.wantRefusal(stepCommand("w", 0, "exec", "a"), "a dry run cannot")
	s.do(endStepCommand(0, "unknown", "a"))
	s.want("held for the dry run", s.isInWorkflow("a"), "false")
	s.turn(s.step(1, "dry run", "a"), "a=ok")
	s.turn(s.step(2, "dry run", "b"), "b=ok")
	s.wantSteps("succeeded call=unknown same=unknown other=ok wait=unknown after-call=changed after-same=unknown after-other=ok alarm=unknown")
}

func TestNoAutomaticJobComesBetweenTwoSteps(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.end(s.submit("r1", "a", "b"), "ok", &pb.Upkeep{OnFleetChange: []string{"cni"}})
	s.do(workflowCommand("w", false, jobStep("stop", nil), waitStep("wait", "up", "a")))
	s.turn(s.step(0, "exec", "a"), "a=ok")
	s.do(&storepb.Command{Change: &storepb.Command_SetNode{SetNode: &pb.SetNodeRequest{Id: "b", Provider: new("gce")}}})
	s.reload()
	s.wantDue(fleetChange, "b")
	s.send("a", "up")
	s.wantDue(fleetChange, "a", "b")
}

func TestOnlyAUsersWorkflowMovesTheFleetDefault(t *testing.T) {
	for user, want := range map[string]string{BuiltInAdmin: "r2", "kmaster:trigger": "r1"} {
		s := newScenario(t, "a")
		s.end(s.submit("r1", "a"), "ok", nil)
		for _, command := range []*storepb.Command{workflowCommand("w", false, jobStep("one", nil)), stepCommand("w", 0, "apply", "a")} {
			command.User = user
			s.do(command)
		}
		s.turn(StepJobID("w", 0), "a=changed")
		s.want("the default after a workflow of "+user, s.FleetDefault(), want)
	}
}

func TestWhoMayRunAndSteerAWorkflow(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.end(s.submit("r2", "a", "b"), "ok", nil)
	for _, user := range [][3]string{{"vic", Viewer}, {"olga", Operator}, {"lim", Operator, "a"}} {
		s.doAs(BuiltInAdmin, addUserCommand(user[0], user[0], user[1], user[2]))
	}
	as := func(user string, command *storepb.Command) *storepb.Command {
		command.User, command.UserKey = user, []byte(user)
		return command
	}
	s.wantRefusal(as("vic", workflowCommand("w", false)), "may not do this")
	withSet, unapplied := workflowCommand("w", false), workflowCommand("w", false)
	withSet.GetSubmitWorkflow().Workflow.SealedSet, unapplied.GetSubmitWorkflow().Workflow.Spec.Revision = []byte("x"), "r3"
	s.wantRefusal(as("lim", withSet), "may not use --set")
	s.wantRefusal(as("lim", unapplied), "only a tree that an unlimited user has applied")

	s.doAs("olga", workflowCommand("x", false, jobStep("one", nil)))
	s.wantRefusal(as("lim", steerCommand("x", pb.SteerJobRequest_ACTION_CANCEL)), "only their own")
	s.wantRefusal(as("lim", stepCommand("x", 0, "apply", "a")), "not that of the workflow's step")
	s.doAs(BuiltInAdmin, removeUserCommand("olga"))
	s.wantRefusal(as("olga", stepCommand("x", 0, "apply", "a")), "was removed")

	s.doAs("lim", workflowCommand("w", false, jobStep("one", nil)))
	s.wantRefusal(as("lim", stepCommand("w", 0, "apply", "a b")), "reaches beyond")
	s.wantRefusal(as("lim", endStepCommand(0, "ok")), "may not do this")
	s.doAs("lim", stepCommand("w", 0, "apply", "a"))
	s.doAs("lim", steerCommand("w", pb.SteerJobRequest_ACTION_CANCEL))
	s.doAs("lim", steerCommand("w", pb.SteerJobRequest_ACTION_CANCEL))
	entries, _ := readAudit(t, s.State, &pb.AuditRequest{User: "lim"})
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Action+": "+entry.Detail)
	}
	s.want("the audit log", strings.Join(got, "; "), "run: workflow ops; apply: (step 1 of w); jobs cancel: ")
}

func TestAnOpenWorkflowKeepsItsRevisionAndItsJobs(t *testing.T) {
	s := newScenario(t, "a")
	s.do(workflowCommand("w", false, jobStep("one", nil), jobStep("two", nil)))
	job := s.step(0, "exec", "a")
	s.turn(job, "a=ok")
	s.pruneAfter(100*day, keeping(0, 0, 0))
	wantKeys(t, s.revisions, "r2")
	wantKeys(t, s.State.jobs, job)
	s.do(endStepCommand(1, "failed"))
	s.pruneAfter(time.Hour, keeping(1, 0, 0))
	wantKeys(t, s.revisions, "")
	for i := range 3 {
		s.upload("r2")
		s.do(workflowCommand(fmt.Sprint("dry", i), true))
	}
	s.pruneAfter(time.Hour, keeping(1, 0, 0))
	wantKeys(t, s.workflows, "dry2 w")
	s.pruneAfter(31*day, keeping(1, 0, 0))
	wantKeys(t, s.workflows, "")
	s.upload("r2")
	s.wantRefusal(workflowCommand("w", false), "has already run")
}

func TestARestoreCancelsOpenWorkflows(t *testing.T) {
	s := newScenario(t, "a")
	s.do(workflowCommand("w", false, parallel(waitStep("wait", "up", "a")), jobStep("one", nil), jobStep("two", nil)))
	job := s.step(1, "exec", "a")
	s.start(job, "a")
	s.want("cancelled", s.restoreFromBackup(), fmt.Sprint([]string{job, "w"}))
	s.wantSteps("cancelled wait=skipped one=failed two=skipped")
	s.want("open workflows", len(s.openWorkflows), "0")
}

func TestOpenWorkflowsAreBounded(t *testing.T) {
	s := newScenario(t)
	for i := range maxOpenWorkflows {
		s.do(workflowCommand(fmt.Sprint(i), false, jobStep("one", nil)))
	}
	s.wantRefusal(workflowCommand("w", false, jobStep("one", nil)), "past the limit of 100 open workflows")
}
