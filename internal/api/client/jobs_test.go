package client_test

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/tree"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

func TestARefusalHasTheMastersWordsAndItsCode(t *testing.T) {
	t.Parallel()
	c := mastertest.New(t).Client()
	_, shown := c.Show(t.Context(), "none", client.Observer{})
	_, watched := c.Watch(t.Context(), "none", client.Observer{})
	_, cancelled := c.Steer(t.Context(), "none", client.Cancel)
	for _, err := range []error{shown, watched, cancelled} {
		if wire.CodeOf(err) != wire.NoJob || err.Error() != `there is no job "none"` {
			t.Errorf("got %v, with the code %v", err, wire.CodeOf(err))
		}
	}
}

func TestAnObserversErrorEndsTheCall(t *testing.T) {
	t.Parallel()
	m, enough, seen := mastertest.New(t), errors.New("enough"), 0
	m.Enrol("a")
	m.Enrol("b")
	_, err := m.Client().Show(t.Context(), m.SubmitApply("*", "a: 1"), client.Observer{Node: func(string, report.Node) error {
		seen++
		return enough
	}})
	if !errors.Is(err, enough) || seen != 1 {
		t.Errorf("got %v after %d nodes", err, seen)
	}
}

func TestAPlanWhoseDryRunIsPrunedHasExpired(t *testing.T) {
	t.Parallel()
	m, ctx, path := mastertest.New(t), t.Context(), filepath.Join(t.TempDir(), "plan.json")
	c, node := m.Client(), m.Minion("a")
	revision := must.Get(c.Upload(ctx, &tree.Tree{States: treetest.FromMap(map[string]string{"app.sls": "x: test.nop"})}, client.Git{}))
	job := must.Get(c.Submit(ctx, client.Spec{Kind: client.Apply, Revision: revision.ID, SLS: []string{"app"}, DryRun: true, SavePlan: true, Wait: time.Minute})).ID
	must.Get(node.Claim(ctx, &pb.ClaimRequest{Job: job}))
	result := wire.EncodeResult(report.Node{Status: report.NodeOK, States: []report.State{{ID: "x", Status: report.OK}}})
	must.Get(node.Report(ctx, &pb.ReportRequest{Job: job, Result: result}))
	must.Succeed(t, c.SavePlan(ctx, job, path))
	must.Equal(t, "the plan's job", must.Get(c.OpenPlan(ctx, path)).Job, job)

	_, err := mastertest.New(t).Client().OpenPlan(ctx, path)
	must.FailWith(t, err, "a plan for another cluster")

	instant := durationpb.New(time.Nanosecond)
	must.Eventually(t, "the dry run is pruned", func() bool {
		m.Commit(t, &storepb.Command{Change: &storepb.Command_Prune{Prune: &storepb.Prune{Age: instant, Grace: instant}}})
		return m.Store.Job(job) == nil
	})
	_, err = c.OpenPlan(ctx, path)
	must.FailWith(t, err, "cannot be applied: the plan's dry run")
}
