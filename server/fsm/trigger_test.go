package fsm

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

// withTriggers makes a fleet of a and b, whose default r1 has the triggers.
func withTriggers(t *testing.T, specs ...*pb.TriggerSpec) *scenario {
	s := newScenario(t, "a", "b")
	s.revisions["r1"].Triggers = specs
	s.applied("r1", "a b")
	return s
}

func (s *scenario) sendAs(node, tag, data string) {
	sent := &storepb.StoredEvent{Request: s.LastCursor() + 1, Event: &pb.Event{Type: tag, Node: node, Data: data}}
	s.do(&storepb.Command{Change: &storepb.Command_AddEvents{AddEvents: &storepb.AddEvents{Sent: []*storepb.StoredEvent{sent}}}})
}

// The single step of a triggered workflow.
var (
	passingStep = &storepb.Step{Action: &storepb.Step_Fixed{Fixed: &storepb.FixedStep{}}}
	failingStep = &storepb.Step{Action: &storepb.Step_Fixed{Fixed: &storepb.FixedStep{Failed: true}}}
	openStep    = &storepb.Step{Action: &storepb.Step_Job{Job: &storepb.JobStep{}}}
)

// decideRun is what a leader would commit for a trigger's first waiting event, or else for the present time.
func (s *scenario) decideRun(name string, step *storepb.Step) *storepb.Command {
	t, revision := s.triggers.byName[name], s.FleetDefault()
	due := &pb.Occurrence{Time: timestamppb.New(s.now)}
	if len(t.Waiting) > 0 {
		due = OccurrenceOf(t.Waiting[0].Event)
	}
	s.jobs++
	record := &storepb.Workflow{Id: fmt.Sprint("w", s.jobs), Trigger: name, Spec: &pb.WorkflowSpec{Revision: revision, Sls: "ops"}}
	run := &storepb.RunTrigger{Occurrence: due, Workflow: &storepb.SubmitWorkflow{Workflow: record, Steps: []*storepb.Step{step}}}
	change := &storepb.ChangeTrigger{Name: name, Turn: t.Turn, Revision: revision, Change: &storepb.ChangeTrigger_Run{Run: run}}
	return &storepb.Command{Change: &storepb.Command_ChangeTrigger{ChangeTrigger: change}}
}

func (s *scenario) resume(name string) {
	s.jobs++
	change := &storepb.ChangeTrigger{Name: name, Change: &storepb.ChangeTrigger_Resume{Resume: fmt.Sprint("resume", s.jobs)}}
	s.do(&storepb.Command{Change: &storepb.Command_ChangeTrigger{ChangeTrigger: change}})
}

func (s *scenario) endOpenWorkflows() {
	for len(s.openWorkflows) > 0 {
		s.do(steerCommand(s.openWorkflows[0].record.Id, pb.SteerJobRequest_ACTION_CANCEL))
	}
}

func (s *scenario) wantTrigger(name, want string) {
	s.t.Helper()
	var words []string
	states, _ := s.Triggers()
	for _, state := range states {
		if t := state.Trigger; t.Spec.Name == name {
			words = append(words, fmt.Sprintf("runs=%d waiting=%d", t.RunCount, t.Waiting))
			for _, skip := range t.Skips {
				words = append(words, fmt.Sprintf("%s=%d", skip.Reason, skip.Count))
			}
			if t.Stopped != "" {
				words = append(words, "STOPPED")
			}
		}
	}
	s.want("the trigger "+name, strings.Join(words, " "), want)
}

func TestATimeRunsOnceWhicheverLeaderDecidesIt(t *testing.T) {
	s := withTriggers(t, &pb.TriggerSpec{Name: "t", Cron: "@daily"})
	s.do(s.decideRun("t", passingStep)) // not after it came into force
	s.wantTrigger("t", "runs=0 waiting=0")
	s.now = s.now.Add(time.Hour)
	byOld, byNew := s.decideRun("t", passingStep), s.decideRun("t", passingStep)
	s.do(byNew)
	s.reload()
	s.do(byOld)
	s.do(byNew)
	s.do(s.decideRun("t", passingStep))
	s.wantTrigger("t", "runs=1 waiting=0")
	s.want("workflows", len(s.workflows), "1")

	s.now = s.now.Add(time.Hour)
	fromOldTree := s.decideRun("t", passingStep)
	s.revisions["r2"].Triggers = s.revisions["r1"].Triggers
	s.applied("r2", "a b")
	s.do(fromOldTree)
	s.wantTrigger("t", "runs=1 waiting=0")
}

func TestEventsWaitForTheOpenRun(t *testing.T) {
	s := withTriggers(t, &pb.TriggerSpec{Name: "t", Event: "app/*"},
		&pb.TriggerSpec{Name: "narrow", Event: "app/*", Target: "N@g", Nodegroups: []*pb.Nodegroup{{Name: "g", Words: []string{"b", "c"}}}})
	s.sendAs("a", "app/down", "{}")
	s.sendAs("b", "app/down", "{}")
	s.sendAs("b", "other", "{}")
	s.wantTrigger("narrow", "runs=0 waiting=1")
	s.do(s.decideRun("t", openStep))
	s.do(s.decideRun("t", openStep))
	s.wantTrigger("t", "runs=1 waiting=1")
	s.endOpenWorkflows()
	s.do(s.decideRun("t", openStep))
	s.wantTrigger("t", "runs=2 waiting=0")

	s.applied("r2", "a b")
	s.wantTrigger("narrow", "runs=0 waiting=0 changed=1")
	s.applied("r1", "a b")
	s.sendAs("a", "app/down", "{}")
	s.do(s.decideRun("t", openStep)) // the run from before its removal is still open
	s.wantTrigger("t", "runs=2 waiting=1")
	s.endOpenWorkflows()
	s.applied("r2", "a b")
	s.now = s.now.Add(2 * removedTriggerLife)
	s.sendAs("a", "app/down", "{}")
	s.want("triggers", s.triggers.names, "[]")
}

func TestATargetSelectsANodeThatIsRemoved(t *testing.T) {
	s := withTriggers(t, &pb.TriggerSpec{Name: "t", Event: "node/removed", Target: "b"})
	for _, node := range []string{"a", "b"} {
		s.do(&storepb.Command{Change: &storepb.Command_RemoveNode{RemoveNode: &pb.RemoveNodeRequest{Id: node, Request: node}}})
	}
	s.wantTrigger("t", "runs=0 waiting=1")
}

func TestTriggersCannotLoopThroughEachOther(t *testing.T) {
	s := withTriggers(t, &pb.TriggerSpec{Name: "first", Event: "go"}, &pb.TriggerSpec{Name: "x", Event: "workflow/ended"}, &pb.TriggerSpec{Name: "y", Event: "step/ended"})
	s.sendAs("a", "go", "{}")
	for range 10 {
		for _, name := range s.triggers.names {
			s.do(s.decideRun(name, passingStep))
		}
	}
	s.wantTrigger("x", "runs=2 waiting=0 loop=3")
	s.wantTrigger("y", "runs=2 waiting=0 loop=3")
}

func TestOneNodeCannotCrowdOutAnother(t *testing.T) {
	s := withTriggers(t, &pb.TriggerSpec{Name: "many", Event: "small"}, &pb.TriggerSpec{Name: "large", Event: "large"})
	for range maxTakenFromNode + 5 {
		s.sendAs("a", "small", "{}")
		s.sendAs("a", "large", strings.Repeat(" ", 30_000))
	}
	s.reload()
	s.sendAs("a", "small", "{}")
	s.sendAs("b", "small", "{}")
	s.sendAs("b", "large", strings.Repeat(" ", 30_000))
	s.wantTrigger("many", "runs=0 waiting=121 rate=6")
	s.wantTrigger("large", "runs=0 waiting=9 full=117")
	s.now = s.now.Add(takenPeriod)
	s.sendAs("a", "small", "{}")
	s.wantTrigger("many", "runs=0 waiting=122 rate=6")
}

func TestATriggerStopsAfterFailuresInARowAndAfterARestore(t *testing.T) {
	s := withTriggers(t, &pb.TriggerSpec{Name: "t", Event: "go"}, &pb.TriggerSpec{Name: "alarm", Event: "trigger/stopped"})
	for range 8 {
		s.sendAs("a", "go", "{}")
	}
	for _, step := range []*storepb.Step{failingStep, failingStep, passingStep, failingStep, failingStep, failingStep, passingStep} {
		s.do(s.decideRun("t", step))
	}
	s.sendAs("a", "go", "{}")
	s.wantTrigger("t", "runs=6 waiting=0 stopped=3 STOPPED")
	s.wantTrigger("alarm", "runs=0 waiting=1")
	s.resume("t")
	s.sendAs("a", "go", "{}")
	s.sendAs("a", "go", "{}")
	s.do(s.decideRun("t", openStep))
	s.wantTrigger("t", "runs=7 waiting=1 stopped=3")
	s.restoreFromBackup()
	s.wantTrigger("t", "runs=7 waiting=0 stopped=4 STOPPED")
	s.want("the open run", s.triggers.byName["t"].Trigger.Runs[6].Status, "cancelled")
}

func TestEveryEventIsRunSkippedOrWaitingOnEveryReplica(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 1))
		spec := &pb.TriggerSpec{Name: "t", Event: "go"}
		s, restarted := withTriggers(t, spec), withTriggers(t, spec)
		var decided []*storepb.Command // any of which may be committed late, or again
		sent := uint64(0)
		for range 150 {
			var act func(*scenario)
			switch n := random.IntN(10); {
			case n < 3:
				sent++
				act = func(s *scenario) { s.sendAs("a", "go", "{}") }
			case n < 8:
				decided = append(decided, s.decideRun("t", []*storepb.Step{passingStep, failingStep, failingStep, openStep}[random.IntN(4)]))
				restarted.jobs = s.jobs
				command := decided[max(0, len(decided)-1-random.IntN(3))]
				act = func(s *scenario) { s.do(proto.CloneOf(command)) }
			case n < 9:
				act = (*scenario).endOpenWorkflows
			default:
				act = func(s *scenario) { s.resume("t") }
			}
			act(s)
			restarted.reload()
			act(restarted)
			must.Equal(t, "the replicas agree", string(encode(t, restarted.Snapshot())) == string(encode(t, s.Snapshot())), true)
			state := s.triggers.byName["t"]
			accounted := state.Trigger.RunCount + uint64(len(state.Waiting))
			for _, skip := range state.Trigger.Skips {
				accounted += skip.Count
			}
			must.Equal(t, "events accounted for", accounted, sent)
			must.Equal(t, "workflows", uint64(len(s.workflows)), state.Trigger.RunCount)
			must.Equal(t, "at most one is open", len(s.openWorkflows) <= 1, true)
		}
	}
}

func TestATimeThatIsDueWhenItsScheduleEndsIsCounted(t *testing.T) {
	s := withTriggers(t, &pb.TriggerSpec{Name: "changed", Cron: "@daily"}, &pb.TriggerSpec{Name: "due", Cron: "@daily"}, &pb.TriggerSpec{Name: "idle", Cron: "@yearly"})
	began := s.now
	s.now = s.now.Add(24 * time.Hour)
	s.revisions["r2"].Triggers = []*pb.TriggerSpec{{Name: "changed", Cron: "@hourly"}}
	s.applied("r2", "a b")
	s.reload()
	states, _ := s.Triggers()
	for i, count := range []uint64{1, 1, 0} {
		ended := states[i].Ended[0]
		must.Equal(t, "the span to count", ended.Until.AsTime().Sub(ended.Through.AsTime()), s.now.Sub(began))
		change := &storepb.ChangeTrigger{Name: ended.Spec.Name, Turn: states[i].Turn, Revision: "r2"}
		change.Change = &storepb.ChangeTrigger_SkipEnded{SkipEnded: &pb.TriggerSkip{Reason: string(SkipChanged), Count: count}}
		for range 2 {
			s.do(&storepb.Command{Change: &storepb.Command_ChangeTrigger{ChangeTrigger: change}})
		}
	}
	s.wantTrigger("changed", "runs=0 waiting=0 changed=1")
	s.wantTrigger("due", "runs=0 waiting=0 changed=1")
	s.want("triggers", s.triggers.names, "[changed due]")
}

func TestOneNodesBadEventsDoNotStopATrigger(t *testing.T) {
	s := withTriggers(t, &pb.TriggerSpec{Name: "t", Event: "go"})
	s.join("c")
	sendBad := func(nodes ...string) {
		for _, node := range nodes {
			s.sendAs(node, "go", "{}")
			command := s.decideRun("t", passingStep)
			run := command.GetChangeTrigger().GetRun()
			run.Workflow, run.Error = nil, "the data lacks a key"
			s.do(command)
		}
	}
	sendBad("a", "a", "a", "b", "a", "b")
	s.wantTrigger("t", "runs=6 waiting=0")
	sendBad("c")
	s.wantTrigger("t", "runs=7 waiting=0 STOPPED")
	s.now = s.now.Add(time.Second)
	s.resume("t")
	sendBad("a", "b", "c")
	s.wantTrigger("t", "runs=10 waiting=0 STOPPED")
}
