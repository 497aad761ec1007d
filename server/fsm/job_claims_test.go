package fsm

import (
	"testing"
	"time"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

func TestAConfirmedClaimOvertakesGivingUp(t *testing.T) {
	s := newScenario(t, "a")
	job := s.submit("r1", "a")
	claim := func(ticket uint64) *storepb.Task {
		s.now = s.now.Add(time.Minute)
		s.do(&storepb.Command{Change: &storepb.Command_StartTasks{StartTasks: &storepb.StartTasks{Tasks: []*storepb.TaskRef{{Job: job, Node: "a", Ticket: ticket}}}}})
		return s.State.jobs[job].tasks["a"]
	}
	giveUpOn := func(seen *storepb.Task) report.NodeStatus {
		s.finishTasks(&storepb.Task{Job: job, Node: "a", Status: string(report.NodeInterrupted), Presumed: true, Started: seen.Started})
		return Status(s.State.jobs[job].tasks["a"])
	}
	first, confirmed := claim(7), claim(7)
	s.want("after a decision from before the confirmation", giveUpOn(first), "running")
	claim(8)
	s.want("after another process has claimed", giveUpOn(confirmed), "interrupted")
	s.want("a late confirmation holds", IsClaimedWith(claim(7), 7), "false")
}
