//go:build lab

package bundles

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/report"
	"kmaster/test/lab"
	"kmaster/test/must"
)

// One cluster serves all steps, in this order.
func TestShippedTree(t *testing.T) {
	c := newCluster(t, "gce", 1, 2)
	if !t.Run("one apply, as its dry run foretold, makes all nodes ready", c.converge) {
		return
	}
	loadImages(t, c.nodes()...)
	t.Run("a second apply changes nothing", c.secondApply)
	t.Run("an add-on that is switched off stays until kubectl deletes it", c.dropAddon)
	t.Run("Nodes have their roles, pod ranges and taints", c.nodesAreLabelled)
	t.Run("the audit log has no Secret or token", c.auditHidesSecrets)
	t.Run("etcd has Secrets encrypted", c.secretsAreEncrypted)
	t.Run("etcd stores and returns a key", c.etcdStores)
	t.Run("docker runs a container", c.dockerRuns)
	t.Run("kubelet runs a static pod", c.kubeletRuns)
	t.Run("logrotate rotates a live log", c.logrotateRotates)
	t.Run("chrony and unattended-upgrades have their settings", c.housekeeping)
	t.Run("kube-proxy calls the pillar's address", c.proxyCalls)
	t.Run("each component has only its own rights", c.rights)
	t.Run("a Service answers from both workers", c.deploy)
	t.Run("cluster DNS resolves the Service", c.dns)
	t.Run("a kubelet setting restarts kubelet alone", c.editKubelet)
	t.Run("no service has crashed", c.nothingCrashed)
	t.Run("a revision that breaks kubelet stops at the first worker and is undone", c.undoBrokenKubelet)
	t.Run("a flag reaches kubelet as it was written", c.oddFlag)
	t.Run("supervisord restarts a daemon that hangs", c.watchdog)
	t.Run("kube-proxy changes form and mode", c.switchProxy)
	t.Run("the Service answers after a reboot of all nodes", c.reboot)
	t.Run("a new worker joins by itself", c.join)
	t.Run("the routes to a removed worker go", c.leave)
	t.Run("further control-plane nodes join etcd, and do not split it", c.refuseSplit)
}

func (c *cluster) converge(t *testing.T) {
	const listFiles = `find /etc /usr /opt /var/lib/dpkg /var/lib/apt -printf '%p %T@\n' | sort | sha256sum`
	before := c.masters[0].Run(t, listFiles)
	preview := c.apply(t, "--dry-run")
	for _, node := range preview.Nodes {
		for i, state := range node.States {
			if !strings.HasPrefix(state.Function, "kubernetes.") || state.Status != report.Unknown {
				continue
			}
			// There is no API server to ask yet. Its objects are all new, and no node is cordoned.
			node.States[i].Status = report.Changed
			if state.ID == "uncordon" {
				node.States[i].Status = report.OK
			}
		}
	}
	if c.masters[0].Run(t, listFiles) != before {
		t.Error("the dry run wrote to the node")
	}
	began := time.Now()
	applied := c.apply(t).notOK()
	took := time.Since(began)
	c.awaitReady(t)
	ready, err := time.Parse(time.RFC3339, c.kubectl(t, `get nodes -o "jsonpath=$1" | xargs -n1 | sort | tail -1`,
		`{..conditions[?(@.type=="Ready")].lastTransitionTime}`))
	must.Succeed(t, err)
	t.Logf("all nodes were ready after %s, and the apply ended after %s", ready.Sub(began).Round(time.Second), took.Round(time.Second))
	must.EqualItems(t, "the dry run", preview.notOK(), applied)
	for _, want := range []string{"cp1 etcd", "cp1 docker", "cp1 kube-apiserver", "w1 kubelet", "w2 kube-proxy", "w1 logrotate.timer"} {
		if !slices.Contains(applied, want+" changed") {
			t.Errorf("%s is not among the changes %q", want, applied)
		}
	}
	c.workers[0].Run(t, `! command -v etcd haproxy`)
}

func (c *cluster) secondApply(t *testing.T) {
	before, downloads, began := c.invocations(t), c.Downloads.Load(), time.Now()
	applied := c.apply(t)
	t.Logf("the apply took %s", time.Since(began))
	must.EqualItems(t, "the changes", applied.notOK(), nil)
	for name, node := range applied.Nodes {
		if len(node.Orphans) > 0 {
			t.Errorf("%s has the orphans %v", name, node.Orphans)
		}
	}
	c.noDrift(t)
	must.EqualItems(t, "the restarts", c.restartedSince(t, before), nil)
	if extra := c.Downloads.Load() - downloads; extra != 0 {
		t.Errorf("%d binaries were downloaded again", extra)
	}
}

func (c *cluster) noDrift(t *testing.T) {
	t.Helper()
	if _, err := c.kmaster("drift", "--exit-code"); err != nil {
		t.Error(err)
	}
}

func (c *cluster) dropAddon(t *testing.T) {
	const list = admin + `kubectl get limitranges -o name`
	manifests := []string{"/etc/kubernetes/addons/limit-ranges.yaml", "/etc/kubernetes/addons/metrics-server.yaml"}
	c.apply(t, "--target", "cp1", "--set", "admission_controls:enabled=true", "--set", "metrics_server:enabled=true")
	c.metricsServerMayScrape(t)
	var orphans []string
	for _, orphan := range c.apply(t, "--target", "cp1").Nodes["cp1"].Orphans {
		orphans = append(orphans, orphan.Path)
	}
	slices.Sort(orphans)
	must.EqualItems(t, "the orphans", orphans, manifests)
	prints(t, c.console(), list, "limitrange/limits")
	c.kubectl(t, "delete -f "+strings.Join(manifests, ","))
	c.apply(t, "--target", "cp1", "--prune")
	prints(t, c.console(), list+"; ls /etc/kubernetes/addons", "coredns.yaml\ndns-autoscaler.yaml")
}

func (c *cluster) etcdStores(t *testing.T) {
	prints(t, c.masters[0], admin+`etcdctl put colour teal >/dev/null; etcdctl get --print-value-only colour`, "teal")
	c.masters[0].Run(t, admin+`cd; etcdctl snapshot save etcd.db; grep -q teal etcd.db`)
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
		node.WriteFile(t, "/etc/kubernetes/manifests/web.yaml", testdata(t, "pod.yaml"), 0o644)
	}
	for _, node := range c.nodes() {
		c.server.Await(t, `test "$(curl -fsS "http://$1:8080")" = "$2"`, node.Address, node.Name)
	}
}

func (c *cluster) logrotateRotates(t *testing.T) {
	c.masters[0].Run(t, admin+`cd /var/lib/etcd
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

func (c *cluster) housekeeping(t *testing.T) {
	node := c.workers[0]
	prints(t, node, `chronyc -c tracking | cut -d, -f3`, "10")
	prints(t, node, `apt-config shell days APT::Periodic::Unattended-Upgrade`, "days='1'")
	prints(t, node, `unattended-upgrade --dry-run --verbose 2>&1 | grep 'Initial blacklist'`, "Initial blacklist: containerd docker etcd")
}

func (c *cluster) proxyCalls(t *testing.T) {
	c.workers[0].Await(t, `ss -Htnp dst "${1#https://}" | grep kube-proxy`, c.apiServer())
}

func (c *cluster) rights(t *testing.T) {
	master, worker := c.masters[0], c.workers[0]
	prints(t, master, `ss -Hltn | awk '$4 !~ /^127\./ {sub(/.*:/, "", $4); print $4}' | sort -n | xargs`, "2379 2380 6443 8080 10250 10256")
	prints(t, worker, `curl -ks -o /dev/null -w '%{http_code}' https://127.0.0.1:10250/pods`, "401")
	prints(t, worker, `cd /etc/kubernetes/pki; stat -c '%n %a' *.key | LC_ALL=C sort | xargs`, "kube-proxy.key 600 kubelet-server.key 600 kubelet.key 600")
	for _, identity := range []struct {
		node      *lab.Node
		file, may string
	}{
		{worker, "kubelet", "create events"},
		{worker, "kube-proxy", "list services"},
		{master, "kube-scheduler", "create bindings"},
		{master, "kube-controller-manager", "create tokenreviews"},
	} {
		script := fmt.Sprintf(`for action in %q 'create clusterrolebindings' 'delete namespaces'; do
			/srv/kube/kubectl --kubeconfig /etc/kubernetes/%s.kubeconfig auth can-i $action || true; done | cut -d' ' -f1 | xargs`, identity.may, identity.file)
		prints(t, identity.node, script, "yes no no")
	}
	prints(t, master, `cd /etc/kubernetes/pki; for name in etcd-client admin front-proxy-client; do
		curl -fso /dev/null --cacert etcd-ca.crt --cert $name.crt --key $name.key https://127.0.0.1:2379/version && echo $name || true; done`, "etcd-client")

	c.server.Run(t, `cd "$1"; kmaster --config /var/lib/kmaster/admin.yaml kubeconfig --server "$2" >/root/kubeconfig`, treeDir, c.apiServer())
	prints(t, c.server, `/srv/kube/kubectl --kubeconfig /root/kubeconfig get nodes -o name | xargs`, "node/cp1 node/w1 node/w2")
}

func (c *cluster) editKubelet(t *testing.T) {
	before := c.invocations(t)
	c.server.Run(t, `sed -i 's/maxPods: 110/maxPods: 64/' "$1/pillar/defaults.sls"`, treeDir)
	var changes, restarts []string
	for _, node := range c.nodes() {
		changes = append(changes, node.Name+" kubelet changed", node.Name+" kubelet-config changed")
		restarts = append(restarts, node.Name+" kubelet.service")
	}
	must.EqualItems(t, "the dry run", c.apply(t, "--dry-run", "--save-plan", "/root/plan").notOK(), changes)
	must.EqualItems(t, "the changes", c.apply(t, "--plan", "/root/plan").notOK(), changes)
	must.EqualItems(t, "the restarts", c.restartedSince(t, before), restarts)
	c.console().Await(t, admin+`test "$(kubectl get node w1 -o 'jsonpath={.status.capacity.pods}')" = 64`)
}

func (c *cluster) nothingCrashed(t *testing.T) {
	for _, node := range c.nodes() {
		prints(t, node, `systemctl is-system-running`, "running")
		prints(t, node, `systemctl show -P NRestarts '*.service' | grep . | sort -u`, "0")
	}
}

func (c *cluster) oddFlag(t *testing.T) {
	const odd = "two words \"it's\" \\n $HOME ${HOME} %h `id` #é"
	c.apply(t, "--target", "w1", "--set", fmt.Sprintf("kubelet:flags:volume-plugin-dir=%q", "/tmp/"+odd))
	prints(t, c.workers[0], `tr '\0' '\n' <"/proc/$(systemctl show -P MainPID kubelet)/cmdline" | tail -1`, "--volume-plugin-dir=/tmp/"+odd)
}

func (c *cluster) watchdog(t *testing.T) {
	node := c.masters[0]
	node.Run(t, `systemctl kill --kill-whom=main --signal=STOP docker`)
	node.Await(t, `grep 'docker does not answer' /var/log/supervisor/watchdog-docker.log; timeout 5 docker version`)
}

// The two sort ahead of the member that there is, and would have a quorum of their own.
func (c *cluster) refuseSplit(t *testing.T) {
	old := c.masters[0]
	for _, name := range []string{"ca1", "ca2"} {
		c.masters = append(c.masters, c.enrol(t, name, "--role=master", "--provider="+c.provider))
	}
	const started = `systemctl show -P InvocationID etcd kube-apiserver`
	before := old.Run(t, started)
	c.apply(t, "etcd", "--target", "role:master")
	prints(t, old, admin+`etcdctl member list | grep false$ | cut -d, -f3 | sort | xargs; kubectl get --raw /readyz`, "ca1 ca2 cp1\nok")
	prints(t, old, started, before)
}
