//go:build lab

package bundles

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kmaster/test/lab"
	"kmaster/test/lab/guide"
	"kmaster/test/must"
)

// operated is a cluster under traffic, whose user follows a page of the manual on the masters' machine.
type operated struct {
	*cluster
	traffic *traffic
	unread  []guide.Block
}

// step is a task during which no call may fail.
type step struct {
	name string
	do   func(*testing.T)
}

// The steps are the sections of docs/kubernetes.md. The control plane grows first, so that the API is judged in the rest.
func TestLifecycle(t *testing.T) {
	o := operateOlderVersion(t)
	done := o.run(t,
		step{"a user gets a kubeconfig", o.section("Get a kubeconfig")},
		step{"the control plane grows to three", o.grow},
		step{"an upgrade outlives the leading master", o.upgrade},
		step{"every node reboots", o.rebootAll},
		step{"a worker joins and is removed", o.addAndRemoveWorker},
		step{"a user's rights are withdrawn", o.section("Withdraw a user's rights")},
		step{"every key is rotated", o.rotate},
		step{"the control plane shrinks, and grows again", o.replaceMaster},
	)
	if done && t.Run("a snapshot brings back a deleted namespace", o.restore) {
		must.EqualItems(t, "the changes of a last apply", o.apply(t).notOK(), nil)
		for _, block := range o.unread {
			t.Errorf("no step runs this block of %q:\n%s", block.Heading, block.Script)
		}
	}
}

// TestUpgrade is the part of TestLifecycle that is short enough for CI.
func TestUpgrade(t *testing.T) {
	o := operateOlderVersion(t)
	o.run(t, step{"a user gets a kubeconfig", o.section("Get a kubeconfig")}, step{"an upgrade outlives the leading master", o.upgrade})
}

// operateOlderVersion builds a cluster of the previous minor version, with three masters, one control-plane node and two workers.
func operateOlderVersion(t *testing.T) *operated {
	t.Helper()
	c := newCluster(t, "gce", 1, 2)
	c.growToThreeKmasters(t)
	// The guide edits site.sls, so that must have the last word.
	c.server.Run(t, `cd "$1/pillar"; mv site.sls lab.sls; sed -i 's/- site$/- lab/' top.sls`, treeDir)
	c.serveImages(t)
	c.addPillar(t, "site", fmt.Sprintf("kubernetes:\n  version: %s\n", c.Previous))
	c.apply(t)
	return operate(t, c, "docs/kubernetes.md")
}

func operate(t *testing.T, c *cluster, page string) *operated {
	t.Helper()
	c.server.Run(t, guide.SameShell+`cd "$1"; export KMASTER_CONFIG=/var/lib/kmaster/admin.yaml PATH=$PATH:/srv/kube`, treeDir)
	c.awaitReady(t)
	return &operated{cluster: c, traffic: c.startTraffic(t), unread: guide.Blocks(t, "../../../"+page)}
}

// run goes on after a step in which calls failed, but not after one that did not reach its end.
func (o *operated) run(t *testing.T, steps ...step) bool {
	for _, s := range steps {
		ended := true // if -skip leaves it out
		t.Run(s.name, func(t *testing.T) {
			ended = false
			kinds := []string{requests, lookUps}
			if len(o.masters) == 3 {
				kinds = append(kinds, apiCalls)
			}
			s.do(t)
			ended = true
			o.traffic.judge(t, kinds...)
			prints(t, o.console(), admin+`kubectl get nodes --no-headers -o custom-columns=:.spec.unschedulable | uniq`, "<none>")
			prints(t, o.console(), admin+`kubectl -n shop get pods -o jsonpath='{..restartCount}' | tr -d '0 '`, "")
		})
		if !ended {
			return false
		}
	}
	return true
}

// follow runs the blocks under a heading, which must print something.
func (o *operated) follow(t *testing.T, heading string) {
	t.Helper()
	var printed strings.Builder
	o.unread = slices.DeleteFunc(o.unread, func(block guide.Block) bool {
		if block.Heading != heading {
			return false
		}
		began := time.Now()
		block.Script = strings.ReplaceAll(block.Script, "1.34.10", o.Version) // the lab has another patch release
		said := block.Follow(t, o.server, false)
		t.Logf("from %s, in %s:\n%s%s", began.Format(time.TimeOnly), time.Since(began).Round(time.Second), block.Script, said)
		printed.WriteString(said)
		return true
	})
	if printed.Len() == 0 {
		t.Fatalf("nothing under %q printed anything", heading)
	}
}

func (o *operated) section(heading string) func(*testing.T) {
	return func(t *testing.T) { o.follow(t, heading) }
}

func (o *operated) grow(t *testing.T) {
	const started = `systemctl show -P InvocationID etcd kube-apiserver`
	before := o.masters[0].Run(t, started)
	o.addMaster(t)
	o.addMaster(t)
	o.follow(t, "Grow the control plane")
	o.awaitReady(t)
	o.hasMembers(t)
	prints(t, o.masters[0], started, before)
}

func (o *operated) hasMembers(t *testing.T) {
	t.Helper()
	var want []string
	for _, node := range o.masters {
		want = append(want, "started "+node.Name+" false")
	}
	prints(t, o.console(), admin+`etcdctl member list | awk -F', ' '{print $2, $3, $NF}' | sort | xargs`, strings.Join(want, " "))
}

func (o *operated) upgrade(t *testing.T) {
	killed := make(chan error, 1)
	go func() { killed <- o.killLeaderAtFirstCordon() }()
	o.follow(t, "Upgrade")
	must.Succeed(t, <-killed)
	prints(t, o.console(), admin+`kubectl get nodes -o jsonpath='{..kubeletVersion}' | xargs -n1 | uniq`, "v"+o.Version)
	for _, node := range o.masters {
		prints(t, node, admin+`kubectl get --raw /version | grep -o 'v1[0-9.]*'`, "v"+o.Version)
	}
	if said, err := o.kmaster("apply", "--set", "kubernetes:version="+o.Previous); err == nil || !strings.Contains(said, "downgrade") {
		t.Errorf("a downgrade gave %v:\n%s", err, said)
	}
	prints(t, o.masters[0], `kube-apiserver --version`, "Kubernetes v"+o.Version)
}

func (o *operated) killLeaderAtFirstCordon() error {
	const cordoned = `until kubectl get node w1 -o 'jsonpath={.spec.unschedulable}' | grep -q true; do ((SECONDS < 900)); sleep 1; done`
	if _, err := o.masters[0].Try(admin + cordoned); err != nil {
		return fmt.Errorf("w1 was never cordoned: %w", err)
	}
	return o.killLeader()
}

func (o *operated) rebootAll(t *testing.T) {
	for _, node := range o.nodes() {
		node.Run(t, `touch /run/reboot-required`)
	}
	o.follow(t, "Reboot")
	for _, node := range o.nodes() {
		node.Run(t, `test ! -e /run/reboot-required`)
	}
}

func (o *operated) addAndRemoveWorker(t *testing.T) {
	o.addWorker(t, "--apply")
	o.awaitReady(t)
	o.awaitIdle(t)
	removed := o.workers[2]
	o.kubectl(t, `-n shop scale --replicas 6 deployment web`)
	o.console().Await(t, admin+`kubectl -n shop get pods -l app=web -o wide | grep Running | grep -w w3`)
	removed.Run(t, `cp -r /etc/kubernetes/pki /root/`)
	const asRemoved = `/srv/kube/kubectl --kubeconfig /dev/null --server "$1" --certificate-authority /root/pki/ca.crt ` +
		`--client-certificate /root/pki/kubelet.crt --client-key /root/pki/kubelet.key `
	removed.Run(t, asRemoved+`get node w3`, o.apiServer())

	o.follow(t, "Remove a node")
	o.workers = o.workers[:2]
	o.awaitIdle(t)
	o.kubectl(t, `-n shop scale --replicas 3 deployment web`)
	for _, attempt := range []string{`-n shop get secret probe`, `create --raw /api/v1/nodes -f - <<<'{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "w3"}}'`} {
		if said, err := removed.Try(asRemoved+attempt, o.apiServer()); err == nil {
			t.Errorf("the removed node could %s: %s", attempt, said)
		}
	}
	prints(t, o.console(), admin+`kubectl get nodes -o name | grep -c node/w`, "2")
	prints(t, o.workers[0], `ip route show proto 107 | wc -l`, fmt.Sprint(len(o.nodes())-1))
	removed.PowerOff(t)
}

func (o *operated) rotate(t *testing.T) {
	const keys = `find /etc -regex '/etc/\(kubernetes\|etcd\)/.*' \( -name '*.crt' -o -name '*.key' -o -name '*.pub' \) | xargs sha256sum`
	before := map[*lab.Node]string{}
	for _, node := range o.nodes() {
		before[node] = node.Run(t, keys)
	}
	o.server.Run(t, `cp "$1/admin.kubeconfig" /root/old.kubeconfig`, treeDir)
	o.follow(t, "Rotate keys")
	for _, node := range o.nodes() {
		for line := range strings.Lines(node.Run(t, keys)) {
			if strings.Contains(before[node], strings.TrimSpace(line)) {
				t.Errorf("%s still has %s", node.Name, line)
			}
		}
		prints(t, node, `grep -c BEGIN /etc/kubernetes/pki/ca.crt`, "1")
	}
	said, err := o.server.Try(`/srv/kube/kubectl --kubeconfig /root/old.kubeconfig --certificate-authority <(echo "$1") get nodes`,
		o.console().Run(t, `cat /etc/kubernetes/pki/ca.crt`))
	if err == nil {
		t.Errorf("a kubeconfig of the old CA still works: %s", said)
	}
	prints(t, o.console(), admin+`kubectl -n kube-system get configmap extension-apiserver-authentication -o json | grep -o BEGIN | wc -l`, "2")
	o.secretIsEncrypted(t)
}

func (o *operated) secretIsEncrypted(t *testing.T) {
	t.Helper()
	prints(t, o.console(), admin+`kubectl -n shop get secret probe -o 'jsonpath={.data.password}' | base64 -d`, "correct-horse")
	prints(t, o.console(), admin+`etcdctl get --prefix /registry/secrets/ --keys-only | grep -c .`,
		o.console().Run(t, admin+`etcdctl get --prefix /registry/secrets/ | grep -ac '^k8s:enc:'`))
}

// replaceMaster takes away cp2, since the pillar's api_server is cp1.
func (o *operated) replaceMaster(t *testing.T) {
	removed := o.masters[1]
	o.follow(t, "Shrink the control plane")
	o.masters = slices.Delete(o.masters, 1, 2)
	o.hasMembers(t)
	o.awaitIdle(t)
	removed.PowerOff(t)
	o.masters = append(o.masters, o.enrol(t, "cp4", "--role=master", "--provider="+o.provider))
	o.apply(t)
	o.hasMembers(t)
}

func (o *operated) restore(t *testing.T) {
	o.follow(t, "Take a snapshot")
	o.kubectl(t, `delete namespace shop`)
	o.follow(t, "Restore a snapshot")
	o.hasMembers(t)
	o.secretIsEncrypted(t)
	o.console().Await(t, admin+`curl -fsm2 "http://$(kubectl -n shop get service web -o 'jsonpath={.spec.clusterIP}')"`)
	o.traffic.await(t)
	o.traffic.take()
	o.traffic.judge(t, requests, lookUps, apiCalls)
}
