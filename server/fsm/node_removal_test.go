package fsm

import (
	"fmt"
	"testing"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// removalCommand submits a workflow of one step that removes the node a.
func (s *scenario) removalCommand(id string, dryRun bool) *storepb.Command {
	command := workflowCommand(id, dryRun, jobStep("drain", nil))
	record := command.GetSubmitWorkflow().Workflow
	record.Spec.Removes, record.Enrolment = "a", EnrolmentOf(s.Node("a"))
	return command
}

func (s *scenario) force(node string) {
	s.do(&storepb.Command{Change: &storepb.Command_RemoveNode{RemoveNode: &pb.RemoveNodeRequest{Id: node, Request: pki.NewID()}}})
}

func TestANodeIsForgottenOnlyWhenItsRemovalSucceeds(t *testing.T) {
	for _, c := range []struct {
		status   string
		dryRun   bool
		enrolled bool
	}{{"ok", false, false}, {"failed", false, true}, {"ok", true, true}} {
		s := convergedScenario(t, "a", "b")
		s.do(s.removalCommand("w", c.dryRun))
		s.reload()
		s.do(endStepCommand(0, c.status))
		s.reload()
		s.want(fmt.Sprint("enrolled after ", c), s.Node("a") != nil && len(s.RemovedNodes()) == 0, fmt.Sprint(c.enrolled))
		s.want("its open removal", s.RemovalOf("a"), "")
	}
}

func TestNoOtherApplyReachesANodeThatIsBeingRemoved(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	earlier := s.submit("r2", "a")
	s.do(s.removalCommand("w", false))
	s.wantRefusal(s.removalCommand("second", false), "is removing a already")
	for _, job := range []string{earlier, s.submit("r2", "a")} {
		_, task := s.Task(job, "a")
		s.want("the task", task.Status+": "+task.Error, "skipped: the node is being removed, by the workflow w")
	}
	s.reload()
	s.want("whether it may get an automatic job", s.isIdle("a"), "false")
	s.want("whether the workflow's own may start", s.Offered(s.step(0, "apply", "a"), "a"), "true")
}

func TestARemovalNeverMeetsANewMachineOfTheSameID(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	late := s.removalCommand("late", false)
	s.do(s.removalCommand("w", false))
	s.force("a")
	s.wantSteps("cancelled drain=skipped")
	s.now = s.now.Add(1)
	s.join("a")
	s.wantRefusal(late, "another machine has enrolled")
	if removed := s.RemovedNodes(); len(removed) != 1 || removed[0].Enrolment == EnrolmentOf(s.Node("a")) {
		t.Errorf("the removed nodes are %v", removed)
	}
}

func TestTheOldestRemovedNodesMakeWay(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	for i := range maxRemovedNodes {
		s.removedNodes = append(s.removedNodes, &storepb.RemovedNode{Id: fmt.Sprint(i)})
	}
	s.force("a")
	removed := s.RemovedNodes()
	s.want("the list", fmt.Sprint(len(removed), " ", removed[0].Id, " ", removed[len(removed)-1].Id), fmt.Sprint(maxRemovedNodes, " 1 a"))
}
