package fsm

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const day = 24 * time.Hour

func keeping(jobs, results, revisions int64) *storepb.Prune {
	return &storepb.Prune{Age: durationpb.New(30 * day), Jobs: jobs, Results: results, Revisions: revisions, Grace: durationpb.New(10 * time.Minute)}
}

// pruneAfter also checks that HasPrunable foretells the command.
func (s *scenario) pruneAfter(pause time.Duration, keep *storepb.Prune) {
	s.t.Helper()
	s.now = s.now.Add(pause)
	before, foretold := describe(s.t, s.State), s.HasPrunable(keep, s.now)
	s.do(&storepb.Command{Change: &storepb.Command_Prune{Prune: keep}})
	if changed := describe(s.t, s.State) != before; changed != foretold {
		s.t.Fatalf("HasPrunable said %v, and pruning changed the state: %v", foretold, changed)
	}
}

func wantKeys[T any](t *testing.T, items map[string]T, want string) {
	t.Helper()
	if got := strings.Join(sortedKeys(items), " "); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func (s *scenario) upload(id string) string {
	s.do(&storepb.Command{Change: &storepb.Command_CreateRevision{CreateRevision: &pb.Revision{Id: id}}})
	return id
}

func (s *scenario) reload() {
	restored := New()
	if err := restored.Restore(bytes.NewReader(encode(s.t, s.Snapshot()))); err != nil {
		s.t.Fatal(err)
	}
	s.State = restored
}

func TestEndedJobsGoByCountByResultsAndByAge(t *testing.T) {
	s := newScenario(t, "a", "b", "c")
	s.submit("r1", "c")
	for range 5 {
		s.end(s.submit("r1", "a", "b"), "ok", nil)
	}
	s.pruneAfter(time.Minute, keeping(1, 1, 1))
	wantKeys(t, s.State.jobs, "1 2 3 4 5 6")
	s.pruneAfter(time.Hour, keeping(4, 100, 1))
	wantKeys(t, s.State.jobs, "1 3 4 5 6")
	s.pruneAfter(0, keeping(4, 5, 1))
	wantKeys(t, s.State.jobs, "1 5 6")
	s.pruneAfter(30*day, keeping(4, 5, 1))
	wantKeys(t, s.State.jobs, "1")
}

func TestAPrunedJobNeitherRunsAgainNorTakesAResult(t *testing.T) {
	s := newScenario(t, "a")
	id := s.submit("r1", "a")
	s.end(id, "ok", nil)
	s.pruneAfter(31*day, keeping(1, 1, 1))
	s.reload()
	err := s.Apply(&storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{Job: &storepb.Job{Id: id}, Nodes: []string{"a"}}}})
	if !strings.Contains(fmt.Sprint(err), "has already run") {
		t.Errorf("the repeat got %v", err)
	}
	s.do(&storepb.Command{Change: &storepb.Command_EndTasks{EndTasks: &storepb.EndTasks{Tasks: []*storepb.Task{{Job: id, Node: "a", Status: "ok"}}}}})
	wantKeys(t, s.State.jobs, "")

	for i := range rememberedJobs {
		s.rememberJob(fmt.Sprintf("%012x", i))
	}
	s.reload()
	if len(s.isPruned) != rememberedJobs || s.isPruned[id] {
		t.Errorf("%d IDs are remembered", len(s.isPruned))
	}
}

func TestWhichRevisionsStay(t *testing.T) {
	s := newScenario(t, "a", "b", "c", "d")
	s.end(s.submit(s.upload("default"), "a", "b", "c", "d"), "ok", nil)
	s.end(s.submit(s.upload("desired"), "a"), "ok", nil)
	s.end(s.submit(s.upload("begun"), "a"), "interrupted", nil)
	s.end(s.submit(s.upload("asked"), "a"), "unreachable", nil)
	for _, id := range []string{"older", "last3", "last2", "last1"} {
		s.end(s.submit(s.upload(id), "b", "c", "d"), "ok", nil)
	}
	s.upload("again")
	s.now = s.now.Add(31 * day)
	if since := s.now.Add(-time.Minute); s.RevisionUsedSince("again", since) || !s.RevisionUsedSince(s.upload("again"), since) {
		t.Error("only an upload should make the revision fresh")
	}
	s.reload()
	s.pruneAfter(5*time.Minute, keeping(9, 9, 3))
	wantKeys(t, s.revisions, "again asked begun default desired last1 last2 last3")
	s.pruneAfter(time.Hour, keeping(9, 9, 1))
	wantKeys(t, s.revisions, "asked begun default desired last1 last2") // a rollback would return to last2
	wantKeys(t, s.revisionUses, "asked begun default desired last1 last2")
}

func TestSpentTokensAndRemovalsGo(t *testing.T) {
	s := newScenario(t, "a")
	for id, ttl := range map[string]time.Duration{"expired": day, "revoked": 99 * day, "used": 99 * day} {
		s.do(&storepb.Command{Change: &storepb.Command_CreateToken{CreateToken: &pb.CreateTokenRequest{Id: id, Grant: &pb.Grant{Uses: 1}, Ttl: durationpb.New(ttl)}}})
	}
	s.do(&storepb.Command{Change: &storepb.Command_RevokeToken{RevokeToken: &pb.RevokeTokenRequest{Id: "revoked"}}})
	s.do(&storepb.Command{Change: &storepb.Command_RemoveNode{RemoveNode: &pb.RemoveNodeRequest{Id: "a", Request: "x"}}})
	s.pruneAfter(time.Hour, keeping(1, 1, 1))
	wantKeys(t, s.handled, "x")
	s.pruneAfter(29*day, keeping(1, 1, 1))
	wantKeys(t, s.handled, "")
	wantKeys(t, s.tokens, "expired revoked t used")
	s.do(&storepb.Command{Change: &storepb.Command_Enrol{Enrol: &storepb.Enrol{TokenId: "used", Node: "b"}}})
	s.pruneAfter(3*day, keeping(1, 1, 1))
	wantKeys(t, s.tokens, "t used")
	s.pruneAfter(30*day, keeping(1, 1, 1))
	wantKeys(t, s.tokens, "t")
}

func TestPruningAndCancellingKeepReplicasEqualAndReferencesWhole(t *testing.T) {
	pruned := 0
	for seed := range uint64(8) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 2)), now: time.Unix(1e9, 0)}
		steady, restarted := newScenario(t, someNodes...), newScenario(t, someNodes...)
		for step := range 150 {
			command := g.command(steady.State)
			switch g.IntN(10) {
			case 0:
				command = &storepb.Command{Change: &storepb.Command_Prune{Prune: keeping(2, 4, 0)}}
			case 1:
				command = &storepb.Command{Change: &storepb.Command_CancelJob{CancelJob: &storepb.CancelJob{Job: fmt.Sprint("j", g.jobs)}}}
				restarted.reload()
			}
			command.Time = timestamppb.New(g.now)
			first, second := steady.Apply(proto.CloneOf(command)), restarted.Apply(proto.CloneOf(command))
			if fmt.Sprint(first) != fmt.Sprint(second) || describe(t, steady.State) != describe(t, restarted.State) {
				t.Fatalf("seed %d, step %d: replicas differ after %v", seed, step, command)
			}
			checkInvariants(t, steady.State)
			named := []string{steady.FleetDefault()}
			for _, node := range steady.Nodes() {
				named = append(named, node.Desired.GetRevision(), node.Begun.GetRevision(), node.Asked.GetRevision())
			}
			for _, job := range steady.Jobs(1000) {
				named = append(named, job.Spec.GetApply().GetRevision())
			}
			if slices.ContainsFunc(named, func(id string) bool { return id != "" && steady.Revision(id) == nil }) {
				t.Fatalf("seed %d, step %d: one of %q is gone", seed, step, named)
			}
		}
		pruned += len(steady.prunedJobs)
	}
	if pruned == 0 {
		t.Error("no run pruned a job")
	}
}

func (s *scenario) restoreFromBackup() []string {
	var image bytes.Buffer
	if err := s.Image().Write(&image); err != nil {
		s.t.Fatal(err)
	}
	state, cancelled, err := ReadImage(&image, s.now)
	if err != nil {
		s.t.Fatal(err)
	}
	s.State = state
	s.reload()
	return cancelled
}

func TestARestoreCancelsOpenJobsAndALateResultStillCounts(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.end(s.submit("r1", "a", "b"), "ok", nil)
	open := s.submit("r2", "a", "b")
	s.do(&storepb.Command{Change: &storepb.Command_StartTasks{StartTasks: &storepb.StartTasks{Tasks: []*storepb.TaskRef{{Job: open, Node: "a"}}}}})
	want := func(text string) {
		t.Helper()
		job, tasks := s.Tasks(open)
		if got := fmt.Sprintln(job.Status, job.Finished != nil, tasks[0].Status, tasks[1].Status, s.FleetDefault()); got != text+"\n" {
			t.Fatalf("got %q, want %q", got, text)
		}
	}
	if cancelled := s.restoreFromBackup(); !slices.Equal(cancelled, []string{open}) || len(s.Offers("b")) > 0 {
		t.Fatalf("cancelled %v", cancelled)
	}
	want("cancelled true interrupted skipped r1")
	s.end(open, "changed", nil)
	want("cancelled true changed skipped r1")
	if err := s.Apply(&storepb.Command{Change: &storepb.Command_CancelJob{CancelJob: &storepb.CancelJob{Job: "1"}}}); err == nil || s.Job("1").Status != "succeeded" {
		t.Errorf("cancelling an ended job got %v", err)
	}
}

func TestAfterARestoreNoAutomaticJobAppliesARevisionOfTheBackup(t *testing.T) {
	s := newScenario(t, "a", "b")
	needs := &pb.Upkeep{Renewal: timestamppb.New(s.now), OnFleetChange: []string{"cni"}}
	s.end(s.submit("r1", "a", "b"), "ok", needs)
	s.join("c")
	s.wantDue(catchUp, "c")
	s.wantDue(fleetChange, "a", "b")
	s.wantDue(renewal, "a", "b")

	s.restoreFromBackup()
	for _, automatic := range []storepb.AutomaticJob{catchUp, fleetChange, renewal} {
		s.wantDue(automatic)
	}
	s.end(s.submit("r2", "a"), "ok", needs)
	s.wantDue(renewal, "a")
	if s.NodesAwaitingApplyAfterRestore() != 1 {
		t.Errorf("%d nodes are unconfirmed, want b alone", s.NodesAwaitingApplyAfterRestore())
	}
	s.end(s.submit("r2", "a", "b", "c"), "ok", needs)
	s.join("d")
	s.wantDue(catchUp, "d")
	s.wantDue(fleetChange, "a", "b", "c")
}
