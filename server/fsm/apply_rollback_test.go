package fsm

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func (s *scenario) applied(revision, nodes string) {
	s.end(s.submit(revision, strings.Fields(nodes)...), "changed", nil)
}

// goBack submits a rollback as the API does.
func (s *scenario) goBack(nodes string) (string, error) {
	ids := strings.Fields(nodes)
	step, err := s.ChooseRollback(slices.DeleteFunc(s.Nodes(), func(node *storepb.Node) bool { return !slices.Contains(ids, node.Id) }))
	if err != nil {
		return "", err
	}
	s.jobs++
	job := &storepb.Job{
		Id: fmt.Sprint(s.jobs), WholeFleet: len(ids) == len(s.nodes) && len(step.Destinations) == 1, Destinations: step.Destinations[1:],
		Spec: &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: step.Destinations[0].Desired.Revision, GoesBack: true}}},
	}
	s.do(&storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{Job: job, Nodes: ids}}})
	return job.Id, nil
}

// rollBackTo checks what each node is given, and then that it has it. The last word of want is the fleet default.
func (s *scenario) rollBackTo(nodes, want string) {
	s.t.Helper()
	job, err := s.goBack(nodes)
	if err != nil {
		s.t.Fatal(err)
	}
	given := map[string]string{}
	for id := range strings.FieldsSeq(nodes) {
		record, _ := s.Task(job, id)
		given[id] = record.Spec.GetApply().Revision
	}
	s.end(job, "changed", nil)
	var got []string
	for _, node := range s.Nodes() {
		if revision := node.Desired.GetRevision(); given[node.Id] != "" && given[node.Id] != revision {
			s.t.Fatalf("%s was given %s, and is said to have %s", node.Id, given[node.Id], revision)
		}
		got = append(got, node.Desired.GetRevision())
	}
	s.want("the revisions", strings.Join(append(got, s.FleetDefault()), " "), want)
}

func (s *scenario) wantNoRollback(nodes, cause string) {
	s.t.Helper()
	if _, err := s.goBack(nodes); err == nil || !strings.Contains(err.Error(), cause) {
		s.t.Fatalf("the rollback gave %v, want %q", err, cause)
	}
}

func TestEachRollbackGoesFurtherBack(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	s.applied("r2", "a b")
	s.join("c")
	s.applied("r3", "a b c")
	s.rollBackTo("a b c", "r2 r2 r2 r2")
	s.rollBackTo("a b c", "r1 r1 r1 r1")
	s.wantNoRollback("a b c", "no targeted node has an earlier revision")
}

func TestTheDefaultFollowsAppliesByTarget(t *testing.T) {
	s := convergedScenario(t, "db", "web")
	for _, revision := range []string{"r2", "r3", "r4"} {
		s.applied(revision, "web")
		if s.FleetDefault() == revision {
			t.Fatalf("the default is %s before db has it", revision)
		}
		s.applied(revision, "db")
		s.want("the default", s.FleetDefault(), revision)
	}
	s.wantDue(catchUp)
	s.applied("r5", "web")
	s.rollBackTo("db web", "r4 r4 r4")
	s.rollBackTo("web", "r4 r3 r4")
	s.rollBackTo("db", "r3 r3 r3")

	s.applied("r5", "web")
	s.do(&storepb.Command{Change: &storepb.Command_RemoveNode{RemoveNode: &pb.RemoveNodeRequest{Id: "db", Request: "x"}}})
	s.want("the default once db is gone", s.FleetDefault(), "r5")
}

func TestOneRollbackTakesNodesToTheirOwnRevisions(t *testing.T) {
	s := convergedScenario(t, "a", "b", "c")
	s.applied("r2", "a")
	s.applied("r3", "b")
	s.applied("r4", "a b")
	s.rollBackTo("a b c", "r2 r3 r1 r1")
	s.rollBackTo("a b c", "r1 r1 r1 r1")
}

func TestAFailedOrUndoneApplyAndAHotfixAreChangesToTakeBack(t *testing.T) {
	s := convergedScenario(t, "a", "b", "c")
	s.applied("r2", "a b c")
	job := s.roll(&pb.Apply{Revision: "r3"}, stage(1, "a b c"))
	s.turn(job, "a=changed")
	s.turn(job, "b=failed")
	s.rollBackTo("a b c", "r2 r2 r2 r2")

	job = s.roll(&pb.Apply{Revision: "r4", Rollout: &pb.Rollout{Rollback: true}}, stage(1, "a b c"))
	s.turn(job, "a=failed")
	s.turn(job, "a=rolled-back")
	s.rollBackTo("a b c", "r2 r2 r2 r2")

	s.turn(s.roll(&pb.Apply{Revision: "r5", Sls: []string{"web"}}), "a=changed b=ok c=ok")
	s.rollBackTo("a b c", "r2 r2 r2 r2")
	s.rollBackTo("a b c", "r1 r1 r1 r1")
}

func TestARollbackThatFailedIsFinishedByTheNext(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	s.applied("r2", "a b")
	s.applied("r3", "a b")
	job, _ := s.goBack("a b")
	s.wantNoRollback("a b", "is still open")
	s.turn(job, "a=changed b=failed")
	s.rollBackTo("a b", "r2 r2 r2")
}

func TestRetentionKeepsOneEarlierRevisionAndNamesAPrunedOne(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	for _, revision := range []string{"r2", "r3", "r4"} {
		s.applied(revision, "a")
	}
	s.now = s.now.Add(time.Hour)
	s.do(&storepb.Command{Change: &storepb.Command_Prune{Prune: &storepb.Prune{}}})
	s.rollBackTo("a", "r3 r1 r1")
	s.wantNoRollback("a", "has been pruned")
}

// The model is a stack for each node.
func TestRollbacksOfOneNodeRetraceItsApplies(t *testing.T) {
	for seed := range uint64(20) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 3))}
		s := convergedScenario(t, someNodes...)
		stacks := map[string][]string{"a": {"r1"}, "b": {"r1"}, "c": {"r1"}}
		for range 40 {
			node, revision := pick(g, someNodes...), pick(g, "r1", "r2", "r3", "r4")
			stack := stacks[node]
			if len(stack) > 1 && g.IntN(2) == 0 {
				job, err := s.goBack(node)
				if err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				s.end(job, "changed", nil)
				stacks[node] = stack[:len(stack)-1]
			} else if revision != stack[len(stack)-1] {
				s.applied(revision, node)
				stacks[node] = append(stack, revision)
			}
			if err := s.Restore(bytes.NewReader(encode(t, s.Snapshot()))); err != nil {
				t.Fatal(err)
			}
			if got, want := s.Node(node).Desired.Revision, stacks[node][len(stacks[node])-1]; got != want {
				t.Fatalf("seed %d: %s has %s, want %s of %v", seed, node, got, want, stack)
			}
		}
	}
}

func TestARollbackThatWasTriedOnOneNodeIsCompleted(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	s.applied("r2", "a b")
	s.applied("r3", "a b")
	s.rollBackTo("a", "r2 r3 r3")
	s.rollBackTo("a b", "r2 r2 r2")
}

func TestTheDefaultIsRevertedOnceARollbackHasTakenItOffEveryNode(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	s.applied("r2", "b")
	s.applied("r3", "a b")
	s.rollBackTo("a b", "r1 r2 r1")
	s.wantDue(catchUp)
	s.rollBackTo("a b", "r1 r1 r1")
}

func TestAnUndoneRollbackLeavesTheDefault(t *testing.T) {
	undoableRollback := func(rollout *pb.Rollout) (*scenario, string) {
		s := convergedScenario(t, "a", "b", "c")
		s.applied("r2", "a b c")
		s.applied("r3", "b c")
		job := &storepb.Job{Id: "back", Spec: &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: "r1", GoesBack: true, Rollout: rollout}}}}
		submit := &storepb.SubmitJob{Job: job, Nodes: []string{"a", "b"}, Stages: []*storepb.Stage{stage(1, "a b")}}
		s.do(&storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: submit}})
		return s, job.Id
	}
	defaults := func(s *scenario) string {
		current, previous := s.Defaults()
		return current.Revision + " after " + previous.Revision
	}

	s, job := undoableRollback(&pb.Rollout{Rollback: true})
	s.turn(job, "a=changed")
	s.want("meanwhile", defaults(s), "r2 after r1")
	s.turn(job, "b=failed")
	s.turn(job, "b=rolled-back")
	s.turn(job, "a=rolled-back")
	s.want("after the undo", defaults(s)+", a has "+s.Node("a").Desired.Revision, "r2 after r1, a has r2")

	s, job = undoableRollback(&pb.Rollout{ConfirmWithin: durationpb.New(time.Minute)})
	s.turn(job, "a=changed")
	s.turn(job, "b=changed")
	s.want("at its end", defaults(s), "r1 after r2")
	s.finishTasks(s.endOf(job, "a", "rolled-back"))
	s.want("after a node's own undo", defaults(s), "r2 after r1")
}

func TestANewNodeFollowsItsRolesOnceAllHaveLeftTheDefault(t *testing.T) {
	s := convergedScenario(t, "db", "web")
	giveRole := func(node, role string) {
		s.do(&storepb.Command{Change: &storepb.Command_SetNode{SetNode: &pb.SetNodeRequest{Id: node, Roles: &pb.Names{Names: []string{role}}}}})
	}
	s.join("web2")
	s.join("cache")
	for _, node := range []string{"db", "web", "web2", "cache"} {
		giveRole(node, strings.TrimSuffix(node, "2"))
	}
	s.applied("r2", "web")
	s.wantDue(catchUp, "cache", "web2")
	s.applied("r3", "db")
	s.wantDue(catchUp, "web2")
	s.want("its revision", s.Job(s.submitAutomatic(catchUp, "web2")).Spec.GetApply().Revision, "r2")
	s.want("who waits", s.WaitingForRevision(), "map[cache:true]")
}

func TestALimitedOperatorsRevisionReachesNoNewNode(t *testing.T) {
	s := convergedScenario(t, "a")
	s.join("new")
	s.users["limited"] = &storepb.User{User: &pb.User{Name: "limited", Rights: &pb.Rights{Target: "a"}}}
	job := s.submit("r2", "a")
	s.data.jobs[job].record.User = "limited"
	s.end(job, "changed", nil)
	s.wantDue(catchUp)
	s.want("who waits", s.WaitingForRevision(), "map[new:true]")
}

func TestAJobThatFailsAsAWholeIsUndone(t *testing.T) {
	s := convergedScenario(t, "a")
	job := s.roll(&pb.Apply{Revision: "r2", Rollout: &pb.Rollout{Rollback: true}})
	s.start(job, "a")
	end := s.endOf(job, "a", "changed")
	end.UnreadSetKeys = []string{"port_nr"}
	s.finishTasks(end)
	s.turn(job, "a=rolled-back")
	s.wantJob(job, "failed a=rolled-back")
	if got := s.Job(job).Error; !strings.Contains(got, "port_nr") || s.Node("a").Desired.Revision != "r1" {
		t.Errorf("the job says %q, and a has %v", got, s.Node("a").Desired)
	}
}
