//go:build lab

package bundles

import (
	"os/exec"
	"path/filepath"
	"testing"

	"kmaster/test/must"
)

// A cluster that the last release's tree has built moves to this one by the steps in the changelog.
func TestLifecycleFromTheLastRelease(t *testing.T) {
	f := startFleet(t)
	archive := exec.Command("git", "-C", "../../..", "archive", "-o", filepath.Join(f.lab.Share, "tree.tar"), "ac13959", "top.sls.yaml", "states", "pillar")
	if said, err := archive.CombinedOutput(); err != nil {
		t.Fatalf("read the last release's tree, which needs the whole git history: %v\n%s", err, said)
	}
	f.server.Run(t, `rm -r "$1"; mkdir "$1"; tar -C "$1" -xf /srv/share/tree.tar`, treeDir)
	c := f.newCluster(t, "gce", 3, 2)
	c.serveImages(t)
	c.apply(t, "--batch", "100%")
	o := operate(t, c, "CHANGELOG.md")
	prints(t, o.console(), admin+`etcdctl get /registry/secrets/shop/probe | grep -ao correct-horse | uniq`, "correct-horse")

	t.Run("the workload keeps answering", func(t *testing.T) {
		o.follow(t, "Move a cluster to the new tree")
		// The old API servers stop with no regard for their callers, so calls to the API are not judged.
		o.traffic.judge(t, requests, lookUps)
	})
	o.server.Run(t, `cd /root; mv tree old-tree; mv new-tree tree`)
	o.secretIsEncrypted(t)
	o.server.Run(t, `/srv/kube/kubectl --kubeconfig "$1/admin.kubeconfig" -n shop logs deployment/web`, treeDir)
	for _, node := range o.masters {
		prints(t, node, admin+`kubectl auth whoami | grep -c system:masters || true`, "0")
	}
	o.traffic.judge(t, requests, lookUps, apiCalls)
	must.EqualItems(t, "the changes of a last apply", o.apply(t).notOK(), nil)
}
