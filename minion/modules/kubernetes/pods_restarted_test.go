package kubernetes_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func restartPods(arguments string) string {
	return "r: {kubernetes.pods_restarted: [ca: $DIR/ca, KUBECONFIG, " + arguments + "]}"
}

func TestEveryWorkloadIsReplacedAFewPodsAtATime(t *testing.T) {
	t.Parallel()
	random, c := rand.New(rand.NewPCG(1, 2)), newFakeCluster(t)
	atLeast := map[string]int{}
	for i := range 30 {
		kind, name, size := []string{"ReplicaSet", "DaemonSet", "StatefulSet"}[i%3], fmt.Sprint("app", i), 1+random.IntN(8)
		c.add(kind+"/"+name, slices.Repeat([]string{"w1"}, size)...)
		c.lowest[name], c.minReady[name], atLeast[name] = size, random.IntN(size), size-max(1, size/4)
		if kind == "StatefulSet" {
			atLeast[name] = size - 1
		}
	}
	old := len(c.pods)
	tokenless := c.add("ReplicaSet/plain", "w1")
	tokenless.volumes = nil
	n := c.host(t, restartPods("timeout: 20"))
	says(t, statetest.Describe(n.DryRun("changed r")), fmt.Sprintf("Replace %d pods", old))
	n.Apply("changed r")
	if c.podsOnW1() != tokenless.name || c.evictions != old {
		t.Errorf("%d evictions of %d pods have left %s", c.evictions, old, c.podsOnW1())
	}
	for name, want := range atLeast {
		if all, ready := c.count(name); c.lowest[name] < want || ready != all {
			t.Errorf("%s fell to %d ready pods, and ends with %d of %d", name, c.lowest[name], ready, all)
		}
	}
}

func TestNoPodIsReplacedUntilTheCAIsPublished(t *testing.T) {
	t.Parallel()
	c := newFakeCluster(t)
	c.add("/bare", "w1")
	c.published = strings.Replace(c.ca(), "MII", "AAA", 1) + c.ca()
	n := c.host(t, restartPods("timeout: 1, delete_unmanaged: true"))
	n.DryRun("unknown r")
	says(t, statetest.Describe(n.Apply("failed r")), "ns/kube-root-ca.crt does not have the certificates")
	c.published = c.ca()
	c.host(t, restartPods("")).Refuses("no controller would replace ns/bare-1")
	c.expectW1(t, "", "", "bare-1")
	n.Converges()
}

func TestNewPodsThatFailStopTheReplacement(t *testing.T) {
	t.Parallel()
	c := newFakeCluster(t)
	c.add("DaemonSet/agent", "w1", "w1", "w1")
	c.newPodsFail = true
	says(t, statetest.Describe(c.host(t, restartPods("timeout: 1")).Apply("failed r")), "DaemonSet ns/agent has 2 of 3 pods ready")
	c.expectW1(t, "", "", "agent-2 agent-3")
}
