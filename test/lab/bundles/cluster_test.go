//go:build lab

package bundles

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"kmaster/test/lab"
)

// cluster is a fleet whose nodes start bare and get the shipped tree.
type cluster struct {
	*fleet
	*lab.Release
	provider         string
	masters, workers []*lab.Node
}

// admin starts a script for a control-plane node, in which kubectl and etcdctl then work.
const admin = ". /etc/profile.d/kubernetes.sh; "

// newCluster enrols the nodes cp1, w1 and so on, and sets the pillar. It applies nothing.
func newCluster(t *testing.T, provider string, masters, workers int) *cluster {
	t.Helper()
	return startFleet(t).newCluster(t, provider, masters, workers)
}

func (f *fleet) newCluster(t *testing.T, provider string, masters, workers int) *cluster {
	t.Helper()
	c := &cluster{fleet: f, provider: provider}
	// First of all, since it replaces the providers' time sources.
	c.server.WriteFile(t, treeDir+"/pillar/site.sls", testdata(t, "site.sls"), 0o644)
	for range masters {
		c.addMaster(t)
	}
	for range workers {
		c.addWorker(t)
	}
	c.Release = c.lab.ServeKubernetes(t)
	c.addPillar(t, "release", c.Pillar)
	c.addPillar(t, "api", fmt.Sprintf("kubernetes: {api_server: %q}", c.apiServer()))
	return c
}

func (c *cluster) addMaster(t *testing.T) {
	t.Helper()
	c.masters = append(c.masters, c.enrol(t, fmt.Sprint("cp", len(c.masters)+1), "--role=master", "--provider="+c.provider))
}

func (c *cluster) addWorker(t *testing.T, tokenFlags ...string) {
	t.Helper()
	c.workers = append(c.workers, c.enrol(t, fmt.Sprint("w", len(c.workers)+1), append(tokenFlags, "--role=node", "--provider="+c.provider)...))
}

func (c *cluster) nodes() []*lab.Node { return slices.Concat(c.masters, c.workers) }

func (c *cluster) apiServer() string { return "https://" + c.masters[0].Address + ":6443" }

// kubectl runs a command line as the administrator, on the last control-plane node, which no test leaves off.
func (c *cluster) kubectl(t *testing.T, line string, args ...string) string {
	t.Helper()
	return c.console().Run(t, admin+"kubectl "+line, args...)
}

func (c *cluster) console() *lab.Node { return c.masters[len(c.masters)-1] }

func (c *cluster) awaitReady(t *testing.T) {
	t.Helper()
	for _, node := range c.nodes() {
		c.console().Await(t, admin+`kubectl wait --for=condition=Ready --timeout=10s node "$1"`, node.Name)
	}
}

// loadImages stands in for a registry.
func loadImages(t *testing.T, nodes ...*lab.Node) {
	t.Helper()
	for _, node := range nodes {
		node.Run(t, `for image in pause web; do ctr -n k8s.io images import "/srv/images/$image.tar"; done`)
	}
}

// invocations maps "node unit" to an ID that systemd renews whenever it starts the unit.
func (c *cluster) invocations(t *testing.T) map[string]string {
	ids := map[string]string{}
	for _, node := range c.nodes() {
		listing := node.Run(t, `systemctl list-units --plain --no-legend --type=service,timer --state=running,waiting |
			while read -r unit _; do echo "$unit $(systemctl show -P InvocationID "$unit")"; done`)
		for line := range strings.Lines(listing) {
			fields := strings.Fields(line)
			ids[node.Name+" "+fields[0]] = fields[1]
		}
	}
	return ids
}

func (c *cluster) restartedSince(t *testing.T, before map[string]string) []string {
	after := c.invocations(t)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(unit string) bool { return before[unit] == after[unit] })
}
