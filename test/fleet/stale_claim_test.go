package fleet

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/server"
	"kmaster/test/must"
)

// renderBehindGate submits an apply that stops in its template, after the claim and before its one state.
func renderBehindGate(c *cluster, g gate) (job, written string) {
	written = filepath.Join(c.t.TempDir(), "written")
	sls := fmt.Sprintf("{%% do salt['cmd.shell']('echo ran >>%s; until [ -e %s ]; do sleep 0.02; done') %%}\n"+
		"%s: {file.managed: [contents: late]}", g.log, g.open, written)
	job = c.submit(client.Spec{Kind: client.Apply, Revision: c.upload(oneSLS(sls)), Wait: must.Patience})
	must.Eventually(c.t, "the template runs", func() bool { return contents(g.log) != "" })
	return job, written
}

func TestANodeThatWasGivenUpOnDoesNotBeginLate(t *testing.T) {
	t.Parallel()
	c, g := newCluster(t, func(config *server.Config) { config.LostAfter = time.Second }), newGate(t)
	link := c.newNode("a").behindRelay()
	job, written := renderBehindGate(c, g)
	link.setCut(true)
	c.await(job).want(t, statuses{"a": report.NodeInterrupted})
	g.release(t)
	link.setCut(false)
	must.Eventually(t, "the node says that it has run nothing", func() bool {
		return strings.Contains(c.show(job).nodes["a"].Errors.Error(), "nothing was run, because the masters had given up")
	})
	c.show(job).want(t, statuses{"a": report.NodeInterrupted})
	must.Equal(t, "the file", contents(written), "")
	c.run(shell("true")).want(t, statuses{"a": report.NodeChanged})
}

func TestAnOldClaimIsConfirmedAcrossARestartOfTheMaster(t *testing.T) {
	t.Parallel()
	const lostAfter = 3 * time.Second
	c, g := newCluster(t, func(config *server.Config) { config.LostAfter = lostAfter }), newGate(t)
	c.newNode("a").start()
	job, written := renderBehindGate(c, g)
	_, task := c.master.Store.Task(job, "a")
	c.stopMaster()
	must.Eventually(t, "the claim is old", func() bool { return time.Since(task.Started.AsTime()) > lostAfter/2 })
	g.release(t)
	c.startMaster()
	c.await(job).want(t, statuses{"a": report.NodeChanged})
	must.Equal(t, "the file", contents(written), "late\n")
}

func TestAShownJobSaysThatANodeIsRebooting(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.rebootable("a")
	n.start()
	job := c.submit(c.rebootSpec("change: {cmd.run: [name: 'LOG change']}\nreboot: {system.rebooted: [onchanges: [change]]}", client.Rollout{}))
	n.goDown(job)
	shown := c.show(job).nodes["a"]
	must.Equal(t, "while it is down", fmt.Sprint(shown.Status, " ", shown.Rebooting), "running true")
	n.boot()
	must.Equal(t, "rebooting at the end", c.await(job).nodes["a"].Rebooting, false)
}
