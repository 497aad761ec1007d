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
	"kmaster/minion/store"
	"kmaster/minion/store/jobs"
	"kmaster/test/must"
)

// cutOff has a node change a file and lose its masters before the run ends. It returns the job and the file.
func cutOff(t *testing.T, c *cluster, link *relay, within time.Duration) (job, conf string) {
	g, conf := newGate(t), filepath.Join(t.TempDir(), "conf")
	must.Succeed(t, os.WriteFile(conf, []byte("old"), 0o600))
	job = c.submit(client.Spec{Kind: client.Apply, Wait: must.Patience, Rollout: client.Rollout{ConfirmWithin: within}, Revision: c.upload(files{
		"top.sls.yaml": "base: {'*': [main]}",
		"states/main.sls": fmt.Sprintf("conf: {file.managed: [name: '%s', contents: new]}\n"+
			"wait: {cmd.run: [name: 'until test -e %s; do sleep 0.02; done']}", conf, g.open),
	})})
	must.Eventually(t, "the file is changed", func() bool { return contents(conf) == "new\n" })
	link.setCut(true)
	g.release(t)
	return job, conf
}

func (n *node) awaitConfirming(t *testing.T, job string) {
	t.Helper()
	must.Eventually(t, "the run has ended", func() bool { return must.Get(jobs.Read(store.Dir(n.DataDir), job)).Phase == jobs.Confirming })
}

func TestANodeUndoesAChangeThatNoMasterConfirms(t *testing.T) {
	for name, restart := range map[string]bool{"at its deadline": false, "after a restart": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			n := c.newNode("n1")
			link := n.behindRelay()
			job, conf := cutOff(t, c, link, time.Second)
			if restart {
				must.Succeed(t, n.halt())
				n.launch()
			}
			must.Eventually(t, "the file is back", func() bool { return contents(conf) == "old" })
			link.setCut(false)
			must.Eventually(t, "the master hears of it", func() bool { return c.show(job).nodes["n1"].Status == report.NodeRolledBack })
			got := c.show(job).nodes["n1"]
			last := got.States[len(got.States)-1]
			if got.States[0].ID != "conf" || last.Function != "undo.file" || !strings.Contains(got.Errors.Error(), "no master confirmed it within 1s") {
				t.Errorf("%+v", got)
			}
		})
	}
}

func TestAChangeThatIsConfirmedLateStays(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.newNode("n1")
	link := n.behindRelay()
	job, conf := cutOff(t, c, link, must.Patience)
	n.awaitConfirming(t, job)
	link.setCut(false)
	c.await(job).want(t, statuses{"n1": report.NodeChanged})
	c.run(shell("true")).want(t, statuses{"n1": report.NodeChanged})
	link.setCut(true)
	must.Succeed(t, n.halt())
	if kept := must.Get(jobs.Read(store.Dir(n.DataDir), job)); kept.Phase != jobs.Delivered || contents(conf) != "new\n" {
		t.Errorf("the file has %q, and the next minion finds %+v", contents(conf), kept)
	}
}

func TestAnUndoWhoseRecordIsGoneFails(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.newNode("n1")
	link := n.behindRelay()
	job, conf := cutOff(t, c, link, must.Patience)
	n.awaitConfirming(t, job)
	must.Succeed(t, n.halt())
	must.Succeed(t, os.RemoveAll(filepath.Join(n.DataDir, "undo")))
	records := must.Get(jobs.Open(store.Dir(n.DataDir), n.Log))
	records.Get(job).Deadline = time.Now().Add(-time.Hour)
	must.Succeed(t, records.Save(records.Get(job)))
	n.launch()
	link.setCut(false)
	must.Eventually(t, "the master hears of it", func() bool { return strings.Contains(c.show(job).nodes["n1"].Errors.Error(), "its record is gone") })
	if status := c.show(job).nodes["n1"].Status; status != report.NodeFailed || contents(conf) != "new\n" {
		t.Errorf("the node is %s, with %q", status, contents(conf))
	}
}
