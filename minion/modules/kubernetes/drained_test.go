package kubernetes_test

import (
	"testing"

	"kmaster/internal/salt/sls"
	"kmaster/minion/engine"
	"kmaster/test/statetest"
)

const (
	drainW1    = "d: {kubernetes.drained: [name: w1, KUBECONFIG, timeout: 20]}\n"
	drainW1Now = "d: {kubernetes.drained: [name: w1, KUBECONFIG, timeout: 1]}\n"
	uncordonW1 = "u: {kubernetes.uncordoned: [name: w1, KUBECONFIG]}\n"
)

func (c *fakeCluster) expectW1(t *testing.T, cordonedBy, mark, pods string) {
	t.Helper()
	if node := c.nodes["w1"]; node.cordonedBy != cordonedBy || node.mark != mark || c.podsOnW1() != pods {
		t.Errorf("w1 is %+v, with the pods %q", *node, c.podsOnW1())
	}
}

func TestADrainLeavesOnlyDaemonSetsAndStaticPods(t *testing.T) {
	t.Parallel()
	c := newFakeCluster(t)
	c.add("DaemonSet/logs", "w1")
	c.add("/static", "w1").annotations = tree{"kubernetes.io/config.mirror": "x"}
	c.add("ReplicaSet/web", "w1", "w1", "w2")
	c.minReady["web"] = 2
	says(t, statetest.Describe(c.host(t, drainW1).Converges()), "Cordon w1, and evict 2 pods", "ns/web-3", "ns/web-4")
	c.expectW1(t, "kmaster", "drained", "logs-1 static-2")
	c.host(t, uncordonW1).Converges()
	c.expectW1(t, "", "", "logs-1 static-2")

	c.host(t, drainW1+uncordonW1).DryRun("changed d", "changed u")
	c.host(t, "d: {kubernetes.drained: [name: gone, KUBECONFIG]}").Apply("ok d")
}

func TestABudgetThatAllowsNothingMovesNoPod(t *testing.T) {
	t.Parallel()
	c := newFakeCluster(t)
	c.add("ReplicaSet/web", "w1")
	c.add("StatefulSet/db", "w1")
	c.minReady["db"] = 1
	n := c.host(t, drainW1Now)
	const why = "ns/db-2 cannot be evicted: The disruption budget of-db"
	says(t, statetest.Describe(n.DryRun("unknown d")), why)
	says(t, statetest.Describe(n.Apply("failed d")), why)
	c.expectW1(t, "", "", "web-1 db-2")
}

func TestADrainThatCannotFinishLiftsOnlyItsOwnCordon(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct{ before, after fakeNode }{
		"none":              {},
		"of a killed drain": {before: fakeNode{cordonedBy: "kmaster", mark: "draining"}},
		"of a failed apply": {fakeNode{cordonedBy: "kmaster", mark: "drained"}, fakeNode{cordonedBy: "kmaster", mark: "drained"}},
		"somebody else's":   {fakeNode{cordonedBy: "kubectl"}, fakeNode{cordonedBy: "kubectl"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newFakeCluster(t)
			c.add("ReplicaSet/web", "w1", "w1")
			c.minReady["web"], c.newPodsFail, c.nodes["w1"] = 1, true, new(want.before)
			says(t, statetest.Describe(c.host(t, drainW1Now).Apply("failed d")), "ns/web-2 cannot be evicted: The disruption budget of-web")
			c.expectW1(t, want.after.cordonedBy, want.after.mark, "web-2")
		})
	}
}

func TestSomebodyElsesCordonStays(t *testing.T) {
	t.Parallel()
	for _, staleMark := range []string{"", "drained"} {
		c := newFakeCluster(t)
		c.add("ReplicaSet/web", "w1")
		c.nodes["w1"] = &fakeNode{cordonedBy: "kubectl", mark: staleMark}
		n := c.host(t, drainW1+uncordonW1)
		n.DryRun("changed d", "ok u")
		n.Apply("changed d", "ok u")
		c.expectW1(t, "kubectl", staleMark, "")
	}
}

func TestALossNeedsAChoice(t *testing.T) {
	t.Parallel()
	c := newFakeCluster(t)
	scratch := []tree{{"name": "scratch", "emptyDir": tree{}}}
	c.add("/bare", "w1")
	c.add("ReplicaSet/cache", "w1").volumes = scratch
	spare := c.add("ReplicaSet/spare", "w1")
	spare.volumes, spare.annotations = scratch, tree{"cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": "other, scratch"}
	c.host(t, drainW1).Refuses("no controller would replace ns/bare-1.")
	c.host(t, "d: {kubernetes.drained: [name: w1, KUBECONFIG, delete_unmanaged: true]}").Refuses("emptyDir data of ns/cache-2 would")
	c.expectW1(t, "", "", "bare-1 cache-2 spare-3")
	c.host(t, "d: {kubernetes.drained: [name: w1, KUBECONFIG, delete_unmanaged: true, delete_emptydir_data: true]}").Converges()
	c.expectW1(t, "kmaster", "drained", "")
}

func TestADeadNodeIsDrainedWithoutItsKubelet(t *testing.T) {
	t.Parallel()
	c := newFakeCluster(t)
	c.add("ReplicaSet/web", "w1").ready = false
	c.minReady["web"], c.nodes["w1"].unreachable = 1, true
	c.host(t, drainW1).Converges()
	c.expectW1(t, "kmaster", "drained", "")
}

func TestDriftRepairDoesNotDrain(t *testing.T) {
	t.Parallel()
	c := newFakeCluster(t)
	c.add("ReplicaSet/web", "w1")
	n := c.host(t, "d: {kubernetes.drained: [name: w1, KUBECONFIG, prereq: [f]]}\nf: {file.managed: [name: $DIR/kubelet]}")
	n.Job.Mode, n.Job.Only = engine.RepairDrift, func(*sls.Chunk) bool { return true }
	says(t, statetest.Describe(n.Apply("failed d", "blocked f")), "drift repair never does that")
	c.expectW1(t, "", "", "web-1")
}

func TestADryRunThatReplacesTheCredentialsStillKnowsThePods(t *testing.T) {
	t.Parallel()
	c := newFakeCluster(t)
	c.add("ReplicaSet/web", "w1")
	n := c.host(t, "ca: {file.managed: [name: $DIR/ca, contents: placeholder]}\n"+drainW1+uncordonW1)
	says(t, statetest.Describe(n.DryRun("changed ca", "changed d", "changed u")), "ns/web-1")
}
