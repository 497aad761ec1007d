//go:build lab

package bundles

import (
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"kmaster/test/lab"
)

// cluster is a fleet whose nodes start bare and get the shipped tree.
type cluster struct {
	*fleet
	provider         string
	masters, workers []*lab.Node
	version          string // of Kubernetes
	downloads        atomic.Int32
}

// admin starts a script for a control-plane node, in which kubectl and etcdctl then work.
const admin = ". /etc/profile.d/kubernetes.sh; "

// newCluster enrols the nodes cp1, w1 and so on, and sets the pillar. It applies nothing.
func newCluster(t *testing.T, provider string, masters, workers int) *cluster {
	t.Helper()
	c := &cluster{fleet: startFleet(t), provider: provider}
	// First of all, since it replaces the providers' time sources.
	c.server.WriteFile(t, treeDir+"/pillar/site.sls", testdata(t, "site.sls"), 0o644)
	for range masters {
		c.addMaster(t)
	}
	for range workers {
		c.addWorker(t)
	}
	c.serveBinaries(t)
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

// serveBinaries stands in for the Kubernetes download site and points the pillar at it.
func (c *cluster) serveBinaries(t *testing.T) {
	c.version = strings.TrimPrefix(c.server.Run(t, `/srv/kube/kubelet --version`), "Kubernetes v")
	files := http.StripPrefix("/v"+c.version+"/bin/linux/"+runtime.GOARCH, http.FileServer(http.Dir(c.lab.Kubernetes())))
	source := c.lab.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.downloads.Add(1)
		files.ServeHTTP(w, r)
	}))
	checksums := c.server.Run(t, `cd /srv/kube; sha256sum kube* | while read -r sum name; do printf "$name: '$sum', "; done`)
	c.addPillar(t, "release", fmt.Sprintf("kubernetes: {api_server: %q, source: %q, version: %s, sha256: {%[3]s: {%s: {%s}}}}",
		c.apiServer(), source, c.version, runtime.GOARCH, checksums))
}

func (c *cluster) awaitReady(t *testing.T) {
	t.Helper()
	for _, node := range c.nodes() {
		succeeds(t, c.console(), admin+`kubectl wait --for=condition=Ready --timeout=10s node "$1"`, node.Name)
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
