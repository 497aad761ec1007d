package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"kmaster/test/harness"
	"kmaster/test/must"
)

// gatedStates logs each run on a node, and lets every node but "quick" wait until the file "open" exists.
const gatedStates = `
work:
  cmd.run:
    - name: echo ran >>$DIR/{{ grains.id }}.log; until [ {{ grains.id }} = quick -o -e $DIR/open ]; do sleep 0.05; done; echo through
`

const connected = "msg=connected"

// joinAt enrols a minion that is given one master only, and waits until it has connected.
func joinAt(c *harness.Cluster, m *harness.Master, id string) *harness.Process {
	minion := c.Start("kminion", "run", "--master", m.Address, "--id", id, "--data-dir", "minions/"+id, "--token", c.Token())
	minion.Await(connected)
	return minion
}

// masterOf returns the master that a minion last said it had connected to.
func masterOf(c *harness.Cluster, minion *harness.Process) *harness.Master {
	log := minion.Output()
	line, _, _ := strings.Cut(log[strings.LastIndex(log, connected):], "\n")
	return c.Masters[slices.IndexFunc(c.Masters, func(m *harness.Master) bool { return strings.Contains(line, m.Address) })]
}

func wantEachRanOnce(t *testing.T, c *harness.Cluster, got harness.Report) {
	t.Helper()
	for id, node := range got.Nodes {
		if log := c.Read(id + ".log"); log != "ran\n" || len(node.States) != 1 || !strings.Contains(fmt.Sprint(node.States[0].Changes), "through") {
			t.Errorf("%s logged %q and reported %+v", id, log, node)
		}
	}
}

func TestAnApplyOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	leader := c.Leader()
	minions := map[string]*harness.Process{}
	for _, id := range []string{"quick", "w1", "w2"} {
		minions[id] = joinAt(c, leader, id)
	}
	c.States(gatedStates)
	apply := c.Start("kmaster", "apply", "--master", leader.Address, "-o", "json")
	c.Await("w1.log")
	c.Await("w2.log")
	apply.Await(`"quick"`)

	leader.Kill()
	killed := time.Now()
	ping := c.Kmaster("ping", "--master", c.Addresses(), "--detach").Expect(0).Line()
	if took := time.Since(killed); took > 5*time.Second {
		t.Errorf("a new job was accepted only after %s", took)
	} else {
		t.Logf("a new job was accepted after %s", took)
	}
	c.Write("open", "")
	result := apply.Wait().Expect(0)
	wantEachRanOnce(t, c, result.Report("quick=changed w1=changed w2=changed"))
	if strings.Count(result.Stdout, `"quick"`) != 1 {
		t.Errorf("a node was reported twice:\n%s", result.Stdout)
	}
	c.Kmaster("jobs", "watch", ping, "--master", c.Addresses(), "-o", "json").Expect(0).Report("quick=ok w1=ok w2=ok")

	// The one master that the minion was given is gone, so it needs those that it has kept.
	minions["w1"].Kill()
	c.Start("kminion", "run", "--master", leader.Address, "--data-dir", "minions/w1").Await(connected)
}

func TestAnApplyOutlivesAPausedMaster(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	paused := masterOf(c, joinAt(c, c.Masters[0], "w1"))
	c.States(gatedStates)
	apply := c.Start("kmaster", "apply", "--master", paused.Address, "-o", "json")
	c.Await("w1.log")
	paused.Signal(syscall.SIGSTOP)
	began := time.Now()
	c.Write("open", "")
	got := apply.Wait().Expect(0).Report("w1=changed")
	if took := time.Since(began); took > 15*time.Second {
		t.Errorf("the result took %s", took)
	} else {
		t.Logf("the result took %s", took)
	}
	paused.Signal(syscall.SIGCONT)
	c.Kmaster("ping", "--master", paused.Address).Expect(0)
	wantEachRanOnce(t, c, got)
}

func TestWithoutAQuorumWritesFailAndResultsWait(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3, "--lost-after", "3s")
	c.Join("w1")
	c.States(gatedStates)
	job := c.Kmaster("apply", "--detach").Expect(0).Line()
	c.Await("w1.log")
	c.Masters[1].Kill()
	c.Masters[2].Kill()
	c.Write("open", "")

	began := time.Now()
	c.Kmaster("exec", "--target", "*", "--", "touch", c.Path("refused")).Expect(1, "no quorum", "1 of 3 masters answer")
	if took := time.Since(began); took > 12*time.Second {
		t.Errorf("the refusal took %s", took)
	}
	c.Masters[0].Kill()
	for _, m := range c.Masters {
		m.Start()
	}
	wantEachRanOnce(t, c, c.Kmaster("jobs", "watch", job, "--wait", "1m", "-o", "json").Expect(0).Report("w1=changed"))
	if jobs := c.Kmaster("jobs", "list").Expect(0).Stdout; strings.Contains(jobs, "touch") {
		t.Errorf("the refused job was submitted:\n%s", jobs)
	}
}

func TestWhatOneMasterAcceptsAnotherCanRevokeAndAThirdKnows(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	at := func(i int, args ...string) harness.Result {
		return c.Kmaster(append(args, "--master", c.Masters[i].Address)...)
	}
	minion := joinAt(c, c.Masters[0], "w1")
	for i := range c.Masters { // at once, and with no polling
		at(i, "ping", "--skip-offline", "-o", "json").Expect(0).Report("w1=ok")
	}
	c.States("nothing: test.succeed_without_changes")
	job := at(0, "apply", "-o", "json").Expect(0).Report("w1=ok")
	at(1, "nodes", "list", "-o", "json").Expect(0, job.Revision, `"online": true`)
	at(2, "jobs", "show", job.ID, "-o", "json").Expect(0, "test.succeed_without_changes").Report("w1=ok")

	token := at(0, "token", "create").Expect(0).Line()
	at(1, "token", "revoke", token).Expect(0)
	c.Run("kminion", "run", "--master", c.Masters[2].Address, "--id", "w2", "--data-dir", "minions/w2", "--token", token).Expect(1, "revoked")
	at(1, "nodes", "remove", "w1").Expect(0)
	at(2, "ping").Expect(1, "none is enrolled")
	minion.Wait().Expect(1, "removed")
}

func TestDuplicatesAtTwoMastersRunNoJob(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	original := joinAt(c, c.Masters[0], "w1")
	if err := os.CopyFS(c.Path("minions/copy"), os.DirFS(c.Path("minions/w1"))); err != nil {
		t.Fatal(err)
	}
	duplicate := c.StartMinion("w1", "--data-dir", "minions/copy")
	duplicate.Await(connected)
	must.Eventually(t, "the two are at different masters", func() bool {
		if masterOf(c, duplicate) != masterOf(c, original) {
			return true
		}
		// The master ends the other stream too when a duplicate leaves.
		connections := strings.Count(original.Output(), connected)
		duplicate.Kill()
		must.Eventually(t, "the original is back", func() bool { return strings.Count(original.Output(), connected) > connections })
		duplicate = c.StartMinion("w1", "--data-dir", "minions/copy")
		duplicate.Await(connected)
		return false
	})
	for _, master := range c.Masters {
		must.Eventually(t, "the master knows of both", func() bool {
			return strings.Contains(c.Kmaster("nodes", "--master", master.Address).Stderr, "same identity")
		})
		c.Kmaster("exec", "--master", master.Address, "--target", "w1", "--", "touch", c.Path("ran")).Expect(1, "same identity")
	}
	must.Equal(t, "the job has run", c.Exists("ran"), false)
	duplicate.Kill()
	must.Eventually(t, "the node is one machine again", func() bool { return c.Kmaster("ping").Code == 0 })
}
