// Package e2e tests kmaster and kminion as users run them.
package e2e

import (
	"fmt"
	"os"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/harness"
	"kmaster/test/must"
)

func TestMain(m *testing.M) { harness.Main(m) }

// greeting writes NODE.out from the pillar.
const greeting = `
greeting:
  file.managed:
    - name: $DIR/{{ grains.id }}.out
    - contents: {{ pillar.get('word', 'hello') }}
`

// held adds a line to NODE.runs and then waits while the file "hold" exists, which it does until the test's
// folder goes at the latest.
const held = `
held:
  cmd.run:
    - name: echo run >> $DIR/{{ grains.id }}.runs; while [ -e $DIR/hold ]; do sleep 0.05; done; echo released
`

// fleet starts a master and the named minions, with sls as the one state file.
func fleet(t *testing.T, sls string, ids ...string) (*harness.Cluster, map[string]*harness.Process) {
	t.Helper()
	t.Parallel()
	c := harness.NewCluster(t)
	c.States(sls)
	c.Write("hold", "")
	minions := map[string]*harness.Process{}
	for _, id := range ids {
		minions[id] = c.Join(id)
	}
	return c, minions
}

func release(t *testing.T, c *harness.Cluster) {
	t.Helper()
	if err := os.Remove(c.Path("hold")); err != nil {
		t.Fatal(err)
	}
}

func stop(c *harness.Cluster, id string, minion *harness.Process) {
	minion.Kill()
	c.AwaitOnline(id, false)
}

func detach(c *harness.Cluster, flags ...string) string {
	return c.Kmaster(append([]string{"apply", "--detach"}, flags...)...).Expect(0).Line()
}

func jobs(c *harness.Cluster) []report.Job {
	var list []report.Job
	c.Kmaster("jobs", "list", "-o", "json").Expect(0).Decode(&list)
	return list
}

func awaitStatus(t *testing.T, c *harness.Cluster, job, node string, status report.NodeStatus) {
	t.Helper()
	must.Eventually(t, fmt.Sprintf("%s is %s", node, status), func() bool {
		var shown harness.Report
		c.Kmaster("jobs", "show", job, "-o", "json").Expect(0).Decode(&shown)
		return shown.Nodes[node].Status == status
	})
}
