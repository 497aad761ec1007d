package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/test/harness"
	"kmaster/test/must"
)

const twoFiles = `
by-hand: {file.managed: [name: $DIR/by-hand, contents: one]}
in-git: {file.managed: [name: $DIR/in-git, contents: two]}
always: {cmd.run: [name: echo run >> $DIR/runs]}
`

func awaitDrift(t *testing.T, c *harness.Cluster, text string) harness.Result {
	t.Helper()
	must.Eventually(t, "kmaster drift says "+text, func() bool { return strings.Contains(c.Kmaster("drift", "--wait", "1s").Stdout, text) })
	return c.Kmaster("drift", "--exit-code")
}

func TestDriftAndIntendedChangeAreReportedApart(t *testing.T) {
	c, minions := fleet(t, twoFiles, "n1")
	c.Kmaster("drift", "--exit-code").Expect(3, "n1: unchecked: it has no desired state")
	c.Kmaster("apply").Expect(0)
	c.States(strings.Replace(twoFiles, "two", "three", 1))
	c.Kmaster("drift", "--exit-code").Expect(0, "No drift")

	c.Write("by-hand", "edited\n")
	shown := awaitDrift(t, c, "n1: drifted").Expect(2, "by-hand", "-edited", "+one", "1 drifted")
	for _, text := range []string{"in-git", "always", "No drift"} {
		must.Equal(t, "the report says "+text, strings.Contains(shown.Stdout, text), false)
	}
	c.Kmaster("apply", "--dry-run", "--exit-code").Expect(2, "in-git")
	var fleet client.FleetDrift
	c.Kmaster("drift", "-o", "json").Expect(0).Decode(&fleet)
	must.Equal(t, "states", len(fleet.Nodes["n1"].States), 1)
	must.Equal(t, "the file", c.Read("by-hand"), "edited\n")
	must.Equal(t, "runs of the command", c.Read("runs"), "run\n")

	c.Kmaster("users", "add", "eye", "--role", "viewer").Expect(0)
	as(c, "eye", "drift", "--exit-code").Expect(2, "-edited")
	c.Kmaster("users", "add", "web", "--role", "operator", "--target", "role:web").Expect(0)
	as(c, "web", "drift", "--target", "n1").Expect(1, "reaches beyond it")
	must.Equal(t, "a limited operator sees another's node", strings.Contains(as(c, "web", "drift").Expect(1).Stdout, "n1"), false)
	c.Kmaster("drift", "--target", "nobody").Expect(1, "no node matches")

	must.Equal(t, "removing", os.Remove(c.Path("by-hand")), nil)
	c.Write("by-hand/file", "")
	awaitDrift(t, c, "n1: failed").Expect(1, "could not be checked")
	stop(c, "n1", minions["n1"])
	c.Kmaster("drift", "--exit-code").Expect(3, "n1: unreachable")
	c.StartMinion("n1", "--drift", "sometimes").Wait().Expect(1, "report, repair, off")
	c.StartMinion("n1", "--drift", "off")
	awaitDrift(t, c, "--drift off").Expect(3)
}

func TestDriftHidesSecrets(t *testing.T) {
	c, _ := fleet(t, secretConf, "n1")
	c.Write("states/conf", "password={{ pillar.password }}\n")
	setPillar(c.Workspace, "", "password: "+encrypt(t, c.Workspace, marker))
	c.Kmaster("apply").Expect(0)
	c.Write("conf", "password="+marker+"\nmore\n")
	shown := awaitDrift(t, c, "n1: drifted").Expect(2, "hidden")
	must.Equal(t, "the secret is shown", strings.Contains(shown.Stdout, marker), false)
	info, err := os.Stat(c.Path("minions/n1/desired"))
	if err != nil || info.Mode() != 0o600 {
		t.Fatal(info, err)
	}
}

// The figures that this logs are meant for an idle machine; what it demands holds on a busy one too.
func TestDriftIsQuickAndCheapWithAThousandFiles(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.States(`{% for i in range(1000) %}
$DIR/out/{{ i % 20 }}/{{ i }}: {file.managed: [contents: '{{ i }}', makedirs: true]}
{% endfor %}`)
	minion := c.StartMinion("n1", "--token", c.Token(), "--drift", "repair")
	c.AwaitOnline("n1", true)
	c.Kmaster("apply").Expect(0)

	var took time.Duration
	for i := range 3 { // the first may meet the check that follows the apply
		name, used, began := fmt.Sprintf("out/%d/%d", i, i), minion.CPUTime(), time.Now()
		c.Write(name, "edited")
		must.Eventually(t, "the file is repaired", func() bool { return c.Read(name) == fmt.Sprintln(i) })
		took = time.Since(began)
		t.Logf("a hand edit was repaired in %s, with %s of CPU", took.Round(time.Millisecond), minion.CPUTime()-used)
		must.Eventually(t, "the minion rests", func() bool { return cpuOver(minion, 200*time.Millisecond) == 0 })
	}
	if took > 20*time.Second {
		t.Errorf("a repair took %s", took)
	}
	awaitDrift(t, c, "No drift").Expect(0, "repaired at")

	idle := cpuOver(minion, 3*time.Second)
	log, err := os.Create(c.Path("out/0/busy.log"))
	must.Equal(t, "making a log", err, nil)
	defer log.Close()
	before, lines := minion.CPUTime(), 0
	for end := time.Now().Add(time.Second); time.Now().Before(end); lines++ {
		fmt.Fprintln(log, lines)
	}
	busy := minion.CPUTime() - before
	t.Logf("the minion used %s of CPU in 3 s when idle, and %s in 1 s beside a log of %d writes", idle, busy, lines)
	if idle > 100*time.Millisecond || busy > 150*time.Millisecond {
		t.Error("that is too much")
	}
}

func cpuOver(p *harness.Process, period time.Duration) time.Duration {
	before := p.CPUTime()
	time.Sleep(period)
	return p.CPUTime() - before
}

func TestDriftIsCurrentAsSoonAsAnApplyHasEnded(t *testing.T) {
	c, _ := fleet(t, twoFiles, "n1")
	for _, word := range []string{"three", "four", "five", "six", "seven"} {
		c.States(strings.Replace(twoFiles, "two", word, 1))
		c.Kmaster("apply").Expect(0)
		c.Kmaster("drift", "--exit-code").Expect(0, "No drift")
	}
}
