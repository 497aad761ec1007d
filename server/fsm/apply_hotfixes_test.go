package fsm

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// given says what the node a is told of a job.
func (s *scenario) given(job string) string {
	const node = "a"
	record, _ := s.Task(job, node)
	var told pb.Assignment
	SetApplyOrder(&told, record, s.Node(node))
	apply := record.GetSpec().GetApply()
	return fmt.Sprintf("%s %v sequence=%d hotfix=%q certificates=%v", apply.GetRevision(), apply.GetSls(), told.Sequence, told.Hotfix, told.CertificatesOnly)
}

func TestAFleetChangeTakesEachSLSFromWhereItWasLastApplied(t *testing.T) {
	s := newScenario(t, "a")
	s.end(s.submit("r1", "a"), "ok", &pb.Upkeep{OnFleetChange: []string{"cni", "firewall"}})
	s.end(s.roll(&pb.Apply{Revision: "r2", Sls: []string{"firewall"}}), "changed", &pb.Upkeep{OnFleetChange: []string{"firewall"}})
	s.wantDue(fleetChange)
	s.join("b")
	for _, want := range []string{`r2 [firewall] sequence=2 hotfix="" certificates=false`, `r1 [cni] sequence=1 hotfix="2" certificates=false`} {
		job := s.submitAutomatic(fleetChange, "a")
		s.want("the fleet change", s.given(job), want)
		s.end(job, "ok", nil)
	}
	s.wantDue(fleetChange)
	s.want("the latest apply", LatestApply(s.Node("a")).Revision, "r2")

	s.end(s.submit("r3", "a"), "ok", &pb.Upkeep{OnFleetChange: []string{"cni", "firewall"}})
	s.join("c")
	s.want("after the whole top file", s.given(s.submitAutomatic(fleetChange, "a")), `r3 [cni firewall] sequence=5 hotfix="" certificates=false`)
}

func TestNamedSLSOfANodesOwnRevisionAreNoHotfix(t *testing.T) {
	s := convergedScenario(t, "a")
	job := s.roll(&pb.Apply{Revision: "r1", Sls: []string{"cni"}})
	s.want("the apply", s.given(job), `r1 [cni] sequence=1 hotfix="" certificates=false`)
	s.end(job, "changed", nil)
	s.want("hotfixes", len(s.Node("a").Hotfixes), "0")
}

func TestManyHotfixesKeepTheOneThatNeedsAutomaticJobs(t *testing.T) {
	s := convergedScenario(t, "a")
	s.end(s.roll(&pb.Apply{Revision: "r2", Sls: []string{"cni"}}), "changed", &pb.Upkeep{OnFleetChange: []string{"cni"}})
	for i := range 2 * maxHotfixes {
		s.end(s.roll(&pb.Apply{Revision: "r3", Sls: []string{fmt.Sprint("app", i)}}), "changed", nil)
	}
	s.want("hotfixes", len(s.Node("a").Hotfixes), fmt.Sprint(maxHotfixes))
	s.join("b")
	s.want("the revision", s.Job(s.submitAutomatic(fleetChange, "a")).Spec.GetApply().Revision, "r2")
}

func TestARenewalIsOfCertificatesOnlyAndMovesNothing(t *testing.T) {
	s := newScenario(t, "a")
	due, later := &pb.Upkeep{Renewal: timestamppb.New(s.now)}, &pb.Upkeep{Renewal: timestamppb.New(s.now.Add(1000 * time.Hour))}
	s.end(s.submit("r1", "a"), "ok", due)
	s.end(s.roll(&pb.Apply{Revision: "r2", Sls: []string{"tls"}}), "changed", due)
	for _, want := range []string{`r2 [tls] sequence=2 hotfix="" certificates=true`, `r1 [] sequence=1 hotfix="2" certificates=true`} {
		job := s.submitAutomatic(renewal, "a")
		s.want("the renewal", s.given(job), want)
		s.end(job, "changed", later)
	}
	s.now = s.now.Add(100 * time.Hour)
	s.wantDue(renewal)
	s.want("hotfixes and the last apply", fmt.Sprint(len(s.Node("a").Hotfixes), " ", s.Node("a").LastApply.Job), "1 1")
}

func TestAStateThatActedAndFailedIsNotTakenBack(t *testing.T) {
	s := convergedScenario(t, "a")
	job := s.submit("r2", "a")
	s.finishTasks(&storepb.Task{Job: job, Node: "a", Status: "failed", Counts: &pb.StateCounts{Total: 2, Failed: 1}, Upkeep: &pb.Upkeep{OnFleetChange: []string{"cni"}}})
	s.join("b")
	s.want("the revision", s.Job(s.submitAutomatic(fleetChange, "a")).Spec.GetApply().Revision, "r2")
}

func (s *scenario) stagedAutomaticJob(automatic storepb.AutomaticJob, part *storepb.Stage) string {
	s.jobs++
	submit := &storepb.SubmitAutomaticJob{Job: fmt.Sprint(s.jobs), Automatic: automatic, Nodes: part.Nodes, Stages: []*storepb.Stage{part}}
	s.do(&storepb.Command{Change: &storepb.Command_SubmitAutomaticJob{SubmitAutomaticJob: submit}})
	return submit.Job
}

func TestAFailureHoldsAutomaticJobsUntilItIsMended(t *testing.T) {
	s := convergedScenario(t, "a", "b", "c", "d")
	s.join("odd")
	job, queued := s.stagedAutomaticJob(fleetChange, stage(1, "a b c")), s.stagedAutomaticJob(fleetChange, stage(1, "d"))
	s.turn(job, "a=ok")
	s.turn(job, "b=failed")
	s.wantJob(job, "failed a=ok b=failed c=skipped")
	s.wantJob(queued, "failed d=skipped")
	s.wantDue(fleetChange)
	s.want("warnings", len(AutomaticJobWarnings(s.Node("b"))), "1")

	s.do(&storepb.Command{Change: &storepb.Command_RemoveNode{RemoveNode: &pb.RemoveNodeRequest{Id: "odd", Request: "x"}}})
	s.wantDue(fleetChange, "b")
	s.turn(s.stagedAutomaticJob(fleetChange, stage(1, "b")), "b=ok")
	s.wantDue(fleetChange, "a", "c", "d")
}

func TestAFailedCatchUpHoldsNoNodeThatJoinsLater(t *testing.T) {
	s := convergedScenario(t, "a")
	s.join("b")
	s.join("c")
	job := s.stagedAutomaticJob(catchUp, stage(1, "b c"))
	s.turn(job, "b=failed")
	s.now = s.now.Add(time.Minute)
	s.join("d")
	s.wantDue(catchUp, "d")
	s.end(s.submit("r1", "b"), "ok", nil)
	s.wantDue(catchUp, "c", "d")
}

func TestAFailedRenewalHoldsNodesOfItsRoles(t *testing.T) {
	s := newScenario(t, "a", "b", "w")
	s.do(&storepb.Command{Change: &storepb.Command_SetNode{SetNode: &pb.SetNodeRequest{Id: "w", Roles: &pb.Names{Names: []string{"node"}}}}})
	s.end(s.submit("r1", "a", "b", "w"), "ok", &pb.Upkeep{Renewal: timestamppb.New(s.now)})
	s.turn(s.submitAutomatic(renewal, "a"), "a=failed")
	s.wantDue(renewal, "w")
}
