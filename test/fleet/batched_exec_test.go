package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/test/must"
)

func threeNodes(t *testing.T) *cluster {
	t.Parallel()
	c := newCluster(t)
	for _, id := range []string{"a", "b", "c"} {
		c.newNode(id).start()
	}
	return c
}

func TestAnExecGoesInBatches(t *testing.T) {
	c, dir := threeNodes(t), t.TempDir()
	log, open := filepath.Join(dir, "log"), filepath.Join(dir, "open")
	spec := shell(fmt.Sprintf("echo start >>'%s'; until [ -e '%s' ]; do sleep 0.02; done; echo end >>'%[1]s'", log, open))
	spec.Rollout = client.Rollout{Batch: 2}
	preview := must.Get(c.Preview(c.ctx, spec))
	if want := []client.RolloutStep{{Name: "all nodes", Nodes: 3, Batch: 2}}; !slices.Equal(preview.Steps, want) {
		t.Errorf("the preview has %v, want %v", preview.Steps, want)
	}

	job := c.submit(spec)
	must.Eventually(t, "the first batch runs", func() bool { return strings.Count(contents(log), "start") >= 2 })
	c.show(job).want(t, statuses{"a": report.NodeRunning, "b": report.NodeRunning, "c": report.NodePending})
	must.Succeed(t, os.WriteFile(open, nil, 0o600))
	c.await(job).want(t, statuses{"a": report.NodeChanged, "b": report.NodeChanged, "c": report.NodeChanged})
	must.Equal(t, "the order", contents(log), "start\nstart\nend\nend\nstart\nend\n")
}

func TestAFailedCanaryStopsAnExec(t *testing.T) {
	c, log := threeNodes(t), filepath.Join(t.TempDir(), "log")
	spec := shell(fmt.Sprintf("echo ran >>'%s'; exit 1", log))
	spec.Rollout = client.Rollout{Canary: 1}
	c.run(spec).want(t, statuses{"a": report.NodeFailed, "b": report.NodeSkipped, "c": report.NodeSkipped})
	must.Equal(t, "the runs", contents(log), "ran\n")

	spec.Rollout.Rollback = true
	_, err := c.Submit(c.ctx, spec)
	must.FailWith(t, err, "only an apply can be undone")
}

func TestAPingGoesInBatches(t *testing.T) {
	c := threeNodes(t)
	spec := client.Spec{Kind: client.Ping, Wait: must.Patience, Rollout: client.Rollout{Batch: 1}}
	c.run(spec).want(t, statuses{"a": report.NodeOK, "b": report.NodeOK, "c": report.NodeOK})
}
