package drift

import (
	"log/slog"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
	"kmaster/minion/hotfix"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

// apply does what the daemon's worker does.
func (m *Monitor) apply(t *testing.T, id string, assignment *pb.Assignment, job converge.Job) report.Node {
	t.Helper()
	tracked, err := m.BeforeApply(t.Context(), id, assignment, job.Grains)
	must.Succeed(t, err)
	job.WantDependencies = tracked.WantsDependencies()
	outcome := converge.Run(t.Context(), job)
	must.Succeed(t, tracked.After(outcome))
	return outcome.Node
}

// give runs a job whose one state writes the name of its revision.
func (m *Monitor) give(t *testing.T, id string, assignment *pb.Assignment, want report.NodeStatus) {
	t.Helper()
	job := converge.Job{
		States: treetest.Files("-- main.sls --\n/f: {file.managed: [contents: " + assignment.Revision + "]}"), SLS: []string{"main"},
		WholeTop: assignment.WholeTop, DataDir: m.DataDir, Root: m.Root, Grains: value.NewDict(), Pillar: value.NewDict(),
		Origin: hotfix.Origin{Job: id, Sequence: assignment.Sequence, Automatic: assignment.Automatic, Newest: assignment.Hotfix},
	}
	if assignment.CertificatesOnly {
		job.WholeTop, job.Mode = false, engine.RenewCertificates
	}
	if node := m.apply(t, id, assignment, job); node.Status != want {
		t.Fatalf("job %s: %+v", id, node)
	}
}

func (m *Monitor) expect(t *testing.T, revision, hold string) {
	t.Helper()
	kept, err := m.store.load()
	if got := m.store.hold(); err != nil || kept.State.GetRevision() != revision || !strings.Contains(got, hold) || (got == "") != (hold == "") {
		t.Fatalf("the desired state is %v (%v), and the hold is %q; want %s and %q", kept.State, err, got, revision, hold)
	}
}

func TestTheMastersOwnJobsLiftNoHoldOfAHotfix(t *testing.T) {
	m := open(t)
	renewal := &pb.Assignment{Revision: "other", Sequence: 1, WholeTop: true, Automatic: true, CertificatesOnly: true}
	m.give(t, "base", &pb.Assignment{Revision: "one", Sequence: 1, WholeTop: true}, report.NodeChanged)
	m.give(t, "renewal", renewal, report.NodeOK)
	m.expect(t, "one", "")

	m.give(t, "fix", &pb.Assignment{Revision: "fixed", Sequence: 3}, report.NodeChanged)
	m.give(t, "renewal", renewal, report.NodeOK)
	m.expect(t, "one", "job fix")
	m.give(t, "catch-up", &pb.Assignment{Revision: "two", Sequence: 2, WholeTop: true, Automatic: true, Hotfix: "fix"}, report.NodeOK)
	m.expect(t, "two", "job fix")
	m.give(t, "catch-up", &pb.Assignment{Revision: "four", Sequence: 4, WholeTop: true, Automatic: true}, report.NodeChanged)
	m.expect(t, "four", "")
}

func TestRepairIsHeldOnlyIfTheMastersKnowALaterApply(t *testing.T) {
	for _, c := range []struct {
		had    uint64
		latest *pb.LatestApply
		hold   string
	}{
		{5, nil, ""},
		{5, &pb.LatestApply{Revision: "one", Sequence: 5}, ""},
		{5, &pb.LatestApply{Revision: "undone", Sequence: 4}, ""},
		{5, &pb.LatestApply{Revision: "one", Sequence: 6}, "a later apply"},
		{0, &pb.LatestApply{Revision: "one", Sequence: 6}, ""},
		{0, &pb.LatestApply{Revision: "two", Sequence: 6}, "a later apply"},
	} {
		m := open(t)
		m.Log = slog.New(slog.DiscardHandler)
		m.give(t, "base", &pb.Assignment{Revision: "one", Sequence: c.had, WholeTop: true}, report.NodeChanged)
		m.SetLatestApply(c.latest)
		if !m.firstRepair().IsZero() {
			t.Error("repair still waits for a master")
		}
		// It must not make the data folder look new.
		m.give(t, "part", &pb.Assignment{Revision: "one", Sequence: 7}, report.NodeOK)
		m.expect(t, "one", c.hold)
	}
}

func TestANewAnswerOfTheMineHoldsRepairBeforeTheRunActsOnIt(t *testing.T) {
	m, assignment := open(t), &pb.Assignment{Revision: "one", WholeTop: true}
	for i, step := range []struct{ answer, hold string }{{"a", ""}, {"a", ""}, {"b", "job j"}} {
		tracked, err := m.BeforeApply(t.Context(), "j", assignment, value.NewDict())
		must.Succeed(t, err)
		must.Succeed(t, tracked.MineAnswered(mine.Query{}, value.NewDict("peer", step.answer)))
		if i > 0 {
			m.expect(t, "one", step.hold)
		}
		must.Succeed(t, tracked.After(converge.Outcome{Result: engine.Result{Node: report.Node{Status: report.NodeOK}}}))
		m.expect(t, "one", "")
	}
}
