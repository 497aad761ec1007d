package fsm

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const (
	catchUp     = storepb.AutomaticJob_AUTOMATIC_JOB_CATCH_UP
	fleetChange = storepb.AutomaticJob_AUTOMATIC_JOB_FLEET_CHANGE
	renewal     = storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL
)

// scenario drives a state machine by its own clock.
type scenario struct {
	*State
	t    *testing.T
	now  time.Time
	jobs int
}

func newScenario(t *testing.T, nodes ...string) *scenario {
	s := &scenario{State: New(), t: t, now: time.Unix(1e9, 0)}
	s.tokens["t"] = &storepb.Token{Token: &pb.Token{Id: "t", Grant: &pb.Grant{Uses: 100, Apply: true}, Expires: timestamppb.New(time.Unix(2e9, 0))}}
	s.version = Version
	for i := range int64(5) {
		id := fmt.Sprint("r", i+1)
		s.revisions[id] = &pb.Revision{Id: id, Created: &timestamppb.Timestamp{Seconds: i + 1}}
	}
	for _, node := range nodes {
		s.join(node)
	}
	return s
}

func (s *scenario) do(command *storepb.Command) {
	s.t.Helper()
	command.Time = timestamppb.New(s.now)
	if err := s.Apply(command); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scenario) join(node string) {
	s.do(&storepb.Command{Change: &storepb.Command_Enrol{Enrol: &storepb.Enrol{TokenId: "t", Node: node}}})
}

func (s *scenario) submit(revision string, nodes ...string) string {
	s.jobs++
	job := &storepb.Job{Id: fmt.Sprint(s.jobs), WholeFleet: len(nodes) == len(s.nodes), Spec: &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: revision}}}}
	s.do(&storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{Job: job, Nodes: nodes}}})
	return job.Id
}

func (s *scenario) submitAutomatic(automatic storepb.AutomaticJob, nodes ...string) string {
	s.jobs++
	s.do(&storepb.Command{Change: &storepb.Command_SubmitAutomaticJob{SubmitAutomaticJob: &storepb.SubmitAutomaticJob{Job: fmt.Sprint(s.jobs), Automatic: automatic, Nodes: nodes}}})
	return fmt.Sprint(s.jobs)
}

func (s *scenario) end(job, status string, needs *pb.Upkeep) {
	_, tasks := s.Tasks(job)
	for _, task := range tasks {
		s.do(&storepb.Command{Change: &storepb.Command_EndTasks{EndTasks: &storepb.EndTasks{Tasks: []*storepb.Task{
			{Job: job, Node: task.Node, Status: status, Upkeep: needs, Counts: &pb.StateCounts{Total: 1}},
		}}}})
	}
}

func (s *scenario) wantDue(automatic storepb.AutomaticJob, want ...string) {
	s.t.Helper()
	if got := slices.Concat(s.NodesDue(automatic, s.now)...); !slices.Equal(got, want) {
		s.t.Fatalf("%s is due on %v, want %v", automatic, got, want)
	}
}

func TestANodeThatJoinsDuringAnApplyEndsOnItsRevision(t *testing.T) {
	s := newScenario(t, "a")
	s.end(s.submit("r1", "a"), "ok", nil)
	running := s.submit("r2", "a")
	s.join("b")
	s.end(s.submitAutomatic(catchUp, "b"), "ok", nil)
	s.wantDue(catchUp)
	s.end(running, "ok", nil)
	s.end(s.submitAutomatic(catchUp, "b"), "unreachable", nil)
	s.wantDue(catchUp, "b")
	s.end(s.submitAutomatic(catchUp, "b"), "ok", nil)
	s.wantDue(catchUp)
	if got := s.Node("b").Desired.Revision; got != "r2" {
		t.Errorf("b is at %s", got)
	}
}

func TestAUsersJobComesBeforeAnAutomaticJob(t *testing.T) {
	s := newScenario(t, "a")
	s.end(s.submit("r1", "a"), "ok", nil)
	s.join("b")
	s.wantDue(catchUp, "b")
	wish := s.submit("r2", "b")
	if job := s.Job(s.submitAutomatic(catchUp, "b", "gone")); job != nil {
		t.Fatalf("an automatic job that was overtaken made %v", job)
	}
	s.end(wish, "failed", nil)
	s.wantDue(catchUp)
}

func TestANodeThatMissedARepeatIsNotBehind(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.end(s.submit("r1", "a", "b"), "ok", nil)
	repeat := s.submit("r1", "a")
	s.State.jobs[repeat].record.WholeFleet = true // as with --skip-offline
	s.end(repeat, "ok", nil)
	s.wantDue(catchUp)
}

func TestAChangeInMidJobIsNotMissed(t *testing.T) {
	s := newScenario(t, "a")
	running := s.submit("r1", "a")
	s.join("b")
	s.end(running, "ok", &pb.Upkeep{OnFleetChange: []string{"cni"}})
	s.wantDue(fleetChange, "a")
	running = s.submitAutomatic(fleetChange, "a")
	s.join("c")
	s.end(running, "ok", nil)
	s.wantDue(fleetChange, "a")
	s.end(s.submitAutomatic(fleetChange, "a"), "failed", nil)
	s.wantDue(fleetChange)

	setProvider := func() {
		s.do(&storepb.Command{Change: &storepb.Command_SetNode{SetNode: &pb.SetNodeRequest{Id: "b", Provider: new("gce")}}})
	}
	setProvider()
	s.wantDue(fleetChange, "a")
	s.end(s.submitAutomatic(fleetChange, "a"), "ok", nil)
	setProvider()
	s.wantDue(fleetChange)
}

func TestRenewalsTakeTurnsAndBackOff(t *testing.T) {
	s := newScenario(t, "a", "b")
	due := s.now.Add(1000 * time.Hour)
	later := &pb.Upkeep{Renewal: timestamppb.New(due.Add(1000 * time.Hour))}
	s.end(s.submit("r1", "a", "b"), "ok", &pb.Upkeep{Renewal: timestamppb.New(due)})
	s.wantDue(renewal)
	s.now = due
	s.wantDue(renewal, "a", "b")
	running := s.submitAutomatic(renewal, "a")
	s.wantDue(renewal)
	s.end(running, "ok", later)

	var attempts []float64
	for ; s.now.Sub(due) < 41*time.Hour; s.now = s.now.Add(10 * time.Minute) {
		for _, nodes := range s.NodesDue(renewal, s.now) {
			s.end(s.submitAutomatic(renewal, nodes...), "failed", later)
			attempts = append(attempts, s.now.Sub(due).Hours())
		}
	}
	if !slices.Equal(attempts, []float64{0, 1, 2, 4, 8, 16, 24, 32, 40}) {
		t.Errorf("a failing renewal was tried after %v hours", attempts)
	}
}

func TestASilentNodeDoesNotKeepTheTurnToRenew(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.end(s.submit("r1", "a", "b"), "ok", &pb.Upkeep{Renewal: timestamppb.New(s.now)})
	s.end(s.submitAutomatic(renewal, "a"), "unreachable", nil)
	s.wantDue(renewal, "b")
}

func TestAnAutomaticJobDoesNotUndoAnApplyWhoseResultIsLate(t *testing.T) {
	s := newScenario(t, "a")
	s.end(s.submit("r1", "a"), "ok", &pb.Upkeep{Renewal: timestamppb.New(s.now)})
	s.end(s.submit("r2", "a"), "interrupted", nil)
	if got := s.Job(s.submitAutomatic(renewal, "a")).Spec.GetApply().Revision; got != "r2" {
		t.Errorf("the renewal applies %s", got)
	}
}

func TestAnInterruptedAutomaticJobIsRepeatedOnce(t *testing.T) {
	s := newScenario(t, "a")
	s.end(s.submit("r1", "a"), "ok", &pb.Upkeep{OnFleetChange: []string{"cni"}})
	s.join("b")
	for automatic, node := range map[storepb.AutomaticJob]string{catchUp: "b", fleetChange: "a"} {
		first := s.submitAutomatic(automatic, node)
		s.do(&storepb.Command{Change: &storepb.Command_StartTasks{StartTasks: &storepb.StartTasks{Tasks: []*storepb.TaskRef{{Job: first, Node: node}}}}})
		s.do(&storepb.Command{Change: &storepb.Command_EndTasks{EndTasks: &storepb.EndTasks{Tasks: []*storepb.Task{
			{Job: first, Node: node, Status: "interrupted", Presumed: true},
		}}}})
		s.end(first, "interrupted", nil) // as the node says after its reboot
		s.wantDue(automatic, node)
		s.end(s.submitAutomatic(automatic, node), "interrupted", nil)
		s.wantDue(automatic)
	}
}
