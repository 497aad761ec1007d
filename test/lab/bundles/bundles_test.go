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

// cluster is a master node and a worker that start bare.
type cluster struct {
	*fleet
	master, worker *lab.Node
	apiServer      string
	downloads      atomic.Int32
}

func TestShippedTree(t *testing.T) {
	c := &cluster{fleet: startFleet(t)}
	c.master = c.enrol(t, "cp", "master", "gce")
	c.worker = c.enrol(t, "w1", "node", "gce")
	c.apiServer = "https://" + c.master.Address + ":6443"
	c.server.WriteFile(t, treeDir+"/pillar/site.sls", testdata(t, "site.sls"), 0o644)
	c.serveBinaries(t)

	if !t.Run("the dry run on bare nodes lists what the apply changes", c.converge) {
		return
	}
	t.Run("etcd stores and returns a key", c.etcdStores)
	t.Run("docker runs a container", c.dockerRuns)
	t.Run("kubelet runs a static pod", c.kubeletRuns)
	t.Run("logrotate rotates a live log", c.logrotateRotates)
	t.Run("kube-proxy calls the pillar's address", c.proxyCalls)
	t.Run("nothing is open to the network", c.portsAreShut)
	t.Run("a second apply changes nothing", c.secondApply)
	t.Run("a kubelet setting restarts kubelet alone", c.editKubelet)
	t.Run("no service has crashed", c.nothingCrashed)
	t.Run("a flag reaches kubelet as it was written", c.oddFlag)
	t.Run("with credentials the worker joins an API server", c.join)
	t.Run("the worker comes back from a reboot", c.reboot)
}

func (c *cluster) nodes() []*lab.Node { return []*lab.Node{c.master, c.worker} }

// serveBinaries stands in for the Kubernetes download site and points the pillar at it.
func (c *cluster) serveBinaries(t *testing.T) {
	version := strings.TrimPrefix(c.server.Run(t, `/srv/kube/kubelet --version`), "Kubernetes v")
	files := http.StripPrefix("/v"+version+"/bin/linux/"+runtime.GOARCH, http.FileServer(http.Dir(c.lab.Kubernetes())))
	source := c.lab.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.downloads.Add(1)
		files.ServeHTTP(w, r)
	}))
	checksums := c.server.Run(t, `cd /srv/kube; sha256sum kubelet kube-proxy | while read -r sum name; do printf "$name: '$sum', "; done`)
	c.addPillar(t, "release", fmt.Sprintf("kubernetes: {api_server: %q, source: %q, version: %s, sha256: {%[3]s: {%s: {%s}}}}",
		c.apiServer, source, version, runtime.GOARCH, checksums))
}

func (c *cluster) converge(t *testing.T) {
	const listFiles = `find /etc /usr /opt /var/lib/dpkg /var/lib/apt -printf '%p %T@\n' | sort | sha256sum`
	before := c.worker.Run(t, listFiles)
	planned := c.apply(t, "--dry-run").notOK()
	if c.worker.Run(t, listFiles) != before {
		t.Error("the dry run wrote to the worker")
	}
	applied := c.apply(t).notOK()
	equal(t, "the dry run", planned, applied)
	for _, want := range []string{"cp etcd", "cp docker", "cp kubelet", "w1 kubelet", "w1 kube-proxy", "w1 logrotate.timer"} {
		if !slices.Contains(applied, want+" changed") {
			t.Errorf("%s is not among the changes %q", want, applied)
		}
	}
	c.master.Run(t, `! command -v kube-proxy`)
	c.worker.Run(t, `! command -v etcd`)
}

func (c *cluster) etcdStores(t *testing.T) {
	prints(t, c.master, `etcdctl put colour teal >/dev/null; etcdctl get --print-value-only colour`, "teal")
}

func (c *cluster) dockerRuns(t *testing.T) {
	for _, node := range c.nodes() {
		prints(t, node, `docker load -qi /srv/images/web.tar >/dev/null; docker run --rm --hostname box localhost/web:1 hostname`, "box")
		prints(t, node, `docker info --format '{{.LoggingDriver}}'`, "local")
		prints(t, node, `iptables -S FORWARD | sed -n 1p`, "-P FORWARD ACCEPT")
	}
}

func (c *cluster) kubeletRuns(t *testing.T) {
	for _, node := range c.nodes() {
		node.Run(t, `for image in pause web; do ctr -n k8s.io images import "/srv/images/$image.tar"; done`)
		node.WriteFile(t, "/etc/kubernetes/manifests/web.yaml", testdata(t, "pod.yaml"), 0o644)
	}
	for _, node := range c.nodes() {
		succeeds(t, c.server, `test "$(curl -fsS "http://$1:8080")" = "$2"`, node.Address, node.Name)
	}
}

func (c *cluster) logrotateRotates(t *testing.T) {
	c.master.Run(t, `cd /var/lib/etcd
		first=$(head -1 etcd.log)
		printf 'logrotate state -- version 2\n"%s" 2020-1-1-0:0:0\n' "$PWD/etcd.log" >/var/lib/logrotate/status
		systemctl start logrotate.service
		test "$(zcat etcd.log.1.gz | sed -n 1p)" = "${first:?}"
		etcdctl defrag
		grep defragment etcd.log
		! grep -F "$first" etcd.log`)
	for _, node := range c.nodes() {
		node.Run(t, `systemctl is-active logrotate.timer; logrotate --debug /etc/logrotate.conf`)
	}
}

func (c *cluster) proxyCalls(t *testing.T) {
	// By its fourth attempt kube-proxy has outlasted an absent API server for several seconds.
	succeeds(t, c.worker, `test "$(journalctl -u kube-proxy | grep -cF "$1/api/")" -ge 4`, c.apiServer)
	prints(t, c.worker, `systemctl show kube-proxy -P SubState`, "running")
	prints(t, c.worker, `systemctl show kube-proxy -P NRestarts`, "0")
}

func (c *cluster) portsAreShut(t *testing.T) {
	for _, node := range c.nodes() {
		prints(t, node, `ss -Hltn | awk '$4 !~ /^127\./ {print $4}'`, "*:8080") // the static pod
	}
}

func (c *cluster) secondApply(t *testing.T) {
	before, downloads := c.invocations(t), c.downloads.Load()
	equal(t, "the changes", c.apply(t).notOK(), nil)
	equal(t, "the restarts", c.restartedSince(t, before), nil)
	if extra := c.downloads.Load() - downloads; extra != 0 {
		t.Errorf("%d binaries were downloaded again", extra)
	}
}

func (c *cluster) editKubelet(t *testing.T) {
	before := c.invocations(t)
	c.server.Run(t, `sed -i 's/maxPods: 110/maxPods: 64/' "$1/pillar/defaults.sls"`, treeDir)
	want := []string{"cp kubelet changed", "cp kubelet-config changed", "w1 kubelet changed", "w1 kubelet-config changed"}
	equal(t, "the dry run", c.apply(t, "--dry-run").notOK(), want)
	equal(t, "the changes", c.apply(t).notOK(), want)
	equal(t, "the restarts", c.restartedSince(t, before), []string{"cp kubelet.service", "w1 kubelet.service"})
	succeeds(t, c.worker, `curl -fsS http://127.0.0.1:10248/healthz`)
}

func (c *cluster) nothingCrashed(t *testing.T) {
	for _, node := range c.nodes() {
		prints(t, node, `systemctl is-system-running`, "running")
		prints(t, node, `systemctl show -P NRestarts '*.service' | grep . | sort -u`, "0")
	}
}

func (c *cluster) oddFlag(t *testing.T) {
	const odd = "two words \"it's\" \\n $HOME ${HOME} %h `id` #é"
	c.addPillar(t, "flag", fmt.Sprintf("kubelet: {flags: {provider-id: %q}}", odd))
	c.apply(t, "--target", "w1")
	prints(t, c.worker, `tr '\0' '\n' <"/proc/$(systemctl show -P MainPID kubelet)/cmdline" | tail -1`, "--provider-id="+odd)
}

func (c *cluster) join(t *testing.T) {
	const kubectl = `/srv/kube/kubectl --server "$1" --certificate-authority /root/api/apiserver.crt --token admin-token `
	c.master.Run(t, testdata(t, "apiserver.sh"), c.master.Address, c.worker.Name)
	succeeds(t, c.master, kubectl+`get --raw /readyz`, c.apiServer)
	c.worker.WriteFile(t, "/etc/kubernetes/ca.crt", c.master.Run(t, `cat /root/api/apiserver.crt`), 0o644)
	c.addPillar(t, "credentials", `
kubernetes: {ca_file: /etc/kubernetes/ca.crt}
kubelet: {credentials: {token: !secret kubelet-token}}
kube_proxy: {credentials: {token: !secret kube-proxy-token}}
`)
	c.apply(t, "--target", "w1")

	succeeds(t, c.master, `test "$(`+kubectl+`get node w1 -o 'jsonpath={.status.capacity.pods}')" = 64`, c.apiServer)
	succeeds(t, c.worker, `iptables -t nat -S KUBE-SERVICES | grep -F 10.96.0.1/32`)
	prints(t, c.worker, `curl -ks -o /dev/null -w '%{http_code}' https://127.0.0.1:10250/pods`, "401")
	prints(t, c.worker, `stat -c %a /etc/kubernetes/*.kubeconfig`, "600\n600")
}

func (c *cluster) reboot(t *testing.T) {
	c.worker.PowerOff(t)
	c.worker.PowerOn(t)
	prints(t, c.worker, `systemctl is-active containerd docker kubelet kube-proxy logrotate.timer | uniq`, "active")
	prints(t, c.worker, `iptables -S FORWARD | sed -n 1p`, "-P FORWARD ACCEPT")
	succeeds(t, c.server, `curl -fsS "http://$1:8080"`, c.worker.Address)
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

func prints(t *testing.T, node *lab.Node, script, want string) {
	t.Helper()
	if got := node.Run(t, script); got != want {
		t.Errorf("on %s, %s\nprinted %q, want %q", node.Name, script, got, want)
	}
}

// succeeds waits until a script does.
func succeeds(t *testing.T, node *lab.Node, script string, args ...string) {
	t.Helper()
	lab.Eventually(t, "a check on "+node.Name+" passes", func() error {
		_, err := node.Try(script, args...)
		return err
	})
}

func equal(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}
