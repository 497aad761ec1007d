package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/test/must"
)

func TestAnExecGoesInBatchesAndCanBePausedAndCancelled(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	for _, id := range []string{"a", "b", "c"} {
		c.newNode(id).start()
	}
	dir := t.TempDir()
	log, proceed := filepath.Join(dir, "log"), filepath.Join(dir, "proceed")
	spec := shell(fmt.Sprintf("echo start >>'%s'; until rm '%s' 2>/dev/null; do sleep 0.02; done; echo end >>'%[1]s'", log, proceed))
	spec.Rollout = client.Rollout{Batch: 1}
	id := c.submit(spec)
	steerWhileRunning := func(nth int, how client.Steering) {
		must.Eventually(t, "the next node starts", func() bool { return strings.Count(contents(log), "start") == nth })
		must.Get(c.Steer(t.Context(), id, how))
		must.Succeed(t, os.WriteFile(proceed, nil, 0o600))
	}

	steerWhileRunning(1, client.Pause)
	must.Eventually(t, "the first node ends", func() bool { return c.show(id).nodes["a"].Status == report.NodeChanged })
	c.run(shell("true")).want(t, statuses{"a": "changed", "b": "changed", "c": "changed"})
	c.show(id).want(t, statuses{"a": "changed", "b": "pending", "c": "pending"})
	must.Get(c.Steer(t.Context(), id, client.Resume))
	steerWhileRunning(2, client.Cancel)
	c.await(id).want(t, statuses{"a": "changed", "b": "changed", "c": "skipped"})
	must.Equal(t, "the log", contents(log), "start\nend\nstart\nend\n")
}

func TestAPingSoaksBetweenBatchesAndStopsAtAnOfflineNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.newNode("a").start()
	c.newNode("b").start()
	c.newNode("c").start().stop()
	c.newNode("d").start()
	ping := client.Spec{Kind: client.Ping, Wait: 100 * time.Millisecond, Rollout: client.Rollout{Batch: 1, Soak: 10 * time.Millisecond}}
	c.run(ping).want(t, statuses{"a": "ok", "b": "ok", "c": "unreachable", "d": "skipped"})
}
