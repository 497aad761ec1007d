package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/server"
	"kmaster/test/must"
)

func impatient(config *server.Config) { config.LostAfter = 2 * time.Second }

func TestExecReportsOutputAndExitCode(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.newNode("live").start()
	c.staged("staged")
	o := c.run(shell(`echo out; printf 'err\377' >&2; exit 3`))
	o.want(t, statuses{"live": "failed", "staged": "ok"})
	if got := fmt.Sprintf("%q", fmt.Sprint(o.nodes["live"].States[0].Changes)); got != "\"map[retcode:3 stderr:err\ufffd stdout:out\\n]\"" {
		t.Errorf("the changes are %s", got)
	}
	if state := o.nodes["staged"].States[0]; state.Status != report.Skipped {
		t.Errorf("under a root, the command is %s", state.Status)
	}
	slow := shell("sleep 60")
	slow.Timeout = 50 * time.Millisecond
	if state := c.run(slow).nodes["live"].States[0]; state.Status != report.Failed || state.Comment != "timed out after 50ms" {
		t.Errorf("a slow command gave %+v", state)
	}
}

func TestAnOfflineNodeIsUnreachableAndNeverRunsTheJob(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.newNode("up").start()
	down := c.newNode("down").start()
	down.stop()
	log := filepath.Join(t.TempDir(), "log")
	spec := shell("echo ran >>" + log)
	spec.Wait = 100 * time.Millisecond
	o := c.run(spec)
	o.want(t, statuses{"up": "changed", "down": "unreachable"})
	must.FailWith(t, o.nodes["down"].Errors, "offline for 100ms")

	skipping := c.run(client.Spec{Kind: client.Ping, SkipOffline: true, Wait: must.Patience})
	skipping.want(t, statuses{"up": "ok"})
	if skipping.LeftOut != 1 || skipping.Status != report.JobSucceeded {
		t.Errorf("with --skip-offline: %+v", skipping.Job)
	}

	waiting := c.submit(shell("true"))
	down.start()
	c.await(waiting).want(t, statuses{"up": "changed", "down": "changed"})
	if contents(log) != "ran\n" {
		t.Errorf("the expired job ran late: %q", contents(log))
	}
}

func TestABusyNodeStaysRunningAndTakesJobsInOrder(t *testing.T) {
	t.Parallel()
	c := newCluster(t, impatient)
	c.newNode("a").start()
	g := newGate(t)
	first := g.enter(c)
	var queued []string
	for i := range 3 {
		spec := shell(fmt.Sprintf("echo %d >>%s", i, g.log))
		spec.Wait = time.Millisecond
		queued = append(queued, c.submit(spec))
	}
	c.run(client.Spec{Kind: client.Ping}).want(t, statuses{"a": "ok"})

	// Watching outlasts every deadline that a silent node would have met.
	var seen client.Progress
	ctx, cancel := context.WithTimeout(c.ctx, 3*c.config.LostAfter)
	defer cancel()
	if _, err := c.Watch(ctx, first, client.Observer{Progress: func(p client.Progress) { seen = p }}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("the watch ended with %v", err)
	}
	if len(seen.Running) != 1 || seen.Running[0].Total != 1 || seen.Counts[report.NodeRunning] != 1 {
		t.Errorf("progress: %+v", seen)
	}
	c.show(queued[0]).want(t, statuses{"a": "pending"})
	g.release(t)
	for _, id := range append(queued, first) {
		c.await(id).want(t, statuses{"a": "changed"})
	}
	if contents(g.log) != "ran\n0\n1\n2\n" {
		t.Errorf("the jobs ran as %q", contents(g.log))
	}
}

func TestAVanishedNodeIsInterruptedAndItsLateResultIsKept(t *testing.T) {
	t.Parallel()
	c := newCluster(t, impatient)
	link := c.newNode("a").behindRelay()
	g := newGate(t)
	id := g.enter(c)
	link.setCut(true)
	c.await(id).want(t, statuses{"a": "interrupted"})
	g.release(t)
	link.setCut(false)
	must.Eventually(t, "the result arrives", func() bool { return c.show(id).Status == report.JobSucceeded })
	if o := c.show(id); o.nodes["a"].States[0].Changes["stdout"] != "through\n" || contents(g.log) != "ran\n" {
		t.Errorf("the result is %+v, and the log %q", o.nodes, contents(g.log))
	}
}

func TestAWatchAndAResultOutliveTheMaster(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.staged("quick")
	slow := c.newNode("slow").start()
	g := newGate(t)
	id := g.enter(c)

	var o outcome
	observer := o.observer(t)
	record := observer.Node
	observer.Node = func(name string, node report.Node) error {
		if name == "quick" {
			c.stopMaster()
			kept := filepath.Join(slow.DataDir, "outbox", id)
			marker := contents(kept)
			g.release(t)
			must.Eventually(t, "the result is on disk", func() bool { return contents(kept) != marker })
			must.Succeed(t, slow.halt())
			slow.launch()
			c.startMaster()
		}
		return record(name, node)
	}
	o.Job = must.Get(c.Watch(c.ctx, id, observer))
	o.want(t, statuses{"quick": "ok", "slow": "changed"})
	must.Eventually(t, "the outbox is empty", func() bool { return len(must.Get(os.ReadDir(filepath.Join(slow.DataDir, "outbox")))) == 0 })
	if contents(g.log) != "ran\n" {
		t.Errorf("the log is %q", contents(g.log))
	}
}

func TestAMinionThatDiedInMidJobDoesNotRunItAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.newNode("a")
	link := n.behindRelay()
	g := newGate(t)
	id := g.enter(c)
	// A copy of the data folder in mid-job is what a crash leaves.
	crashed := t.TempDir()
	must.Succeed(t, os.CopyFS(crashed, os.DirFS(n.DataDir)))
	link.setCut(true)
	n.stop()
	n.DataDir, n.Masters = crashed, []string{c.admin.Master}
	n.start()
	o := c.await(id)
	o.want(t, statuses{"a": "interrupted"})
	must.FailWith(t, o.nodes["a"].Errors, "stopped in mid-job")
	c.run(shell("true")).want(t, statuses{"a": "changed"})
	if contents(g.log) != "ran\n" {
		t.Errorf("the log is %q", contents(g.log))
	}
}

func TestAStoppingMinionReportsItsJob(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.newNode("a").start()
	id := newGate(t).enter(c)
	n.stop()
	o := c.await(id)
	o.want(t, statuses{"a": "interrupted"})
	must.FailWith(t, o.nodes["a"].Errors, "the minion was stopped")
}

func TestLosingTheMasterAfterSubmissionNamesTheJob(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.newNode("a").start().stop()
	hasty := c.connect(c.admin.Master, time.Second)
	job := must.Get(c.Submit(c.ctx, shell("true")))
	c.stopMaster()

	_, err := hasty.Follow(c.ctx, job, client.Observer{})
	if lost, ok := errors.AsType[*client.LostError](err); !ok || lost.Job != job.ID {
		t.Errorf("following gave %v", err)
	}
	_, err = hasty.Submit(c.ctx, shell("true"))
	if _, lost := errors.AsType[*client.LostError](err); lost || !errors.Is(err, client.ErrNoMaster) {
		t.Errorf("submitting to no master gave %v", err)
	}
	must.FailWith(t, err, "connection refused")
}

func TestManyMinionsInOneProcess(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	const count = 40
	token, want := c.token(client.Grant{Uses: count}), statuses{}
	var nodes []*node
	for i := range count {
		n := c.newNode(fmt.Sprint("n", i))
		n.Token, n.Root = token, t.TempDir()
		n.launch()
		nodes, want[n.ID] = append(nodes, n), report.NodeChanged
	}
	for _, n := range nodes {
		n.awaitOnline(true)
	}
	o := c.apply(motd("hello\n"))
	o.want(t, want)
	c.stopMaster()
	c.startMaster()
	for id, node := range c.show(o.ID).nodes {
		if fmt.Sprint(node) != fmt.Sprint(o.nodes[id]) || len(node.States) != 1 {
			t.Fatalf("after a restart %s has %+v, and before %+v", id, node, o.nodes[id])
		}
	}
}
