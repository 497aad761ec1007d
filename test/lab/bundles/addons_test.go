//go:build lab

package bundles

import (
	"os"
	"path/filepath"
	"testing"
)

// addons checks what runs inside the cluster. The nodes are ready, and testdata/web.yaml is deployed.
// It must leave the tree, the pillar and the nodes' services as it found them.
func (c *cluster) addons(t *testing.T) {
	must(t, os.CopyFS(filepath.Join(c.lab.Share, "dns"), os.DirFS(filepath.Join(c.lab.Kubernetes(), "..", "dns"))))
	image := c.kubectl(t, `-n kube-system get deployment coredns -o 'jsonpath={..containers[0].image}'`)
	for _, node := range c.workers {
		node.Run(t, testdata(t, "image.sh"), image, "/srv/share/dns/coredns")
	}
	// A pod whose pull has failed would wait before it tried again.
	c.kubectl(t, `-n kube-system delete pods -l k8s-app=kube-dns`)
	for _, from := range c.pods(t) {
		for _, name := range []string{"web", "web.default.svc.cluster.local"} {
			succeeds(t, c.console(), admin+`timeout 20 kubectl exec "$1" -- wget -qO- "http://$2" | grep ^web-`, from.name, name)
		}
	}
}
