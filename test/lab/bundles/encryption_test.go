//go:build lab

package bundles

import (
	"testing"

	"kmaster/test/must"
)

// secretsAreEncrypted also puts an immutable Secret into etcd in the clear, as a restored snapshot may have it.
func (c *cluster) secretsAreEncrypted(t *testing.T) {
	storedAs := func(name string) {
		prints(t, c.console(), admin+"etcdctl get --print-value-only /registry/secrets/default/"+name+" | grep -ao '^k8s:enc:secretbox:v1:etcd-secrets-1'",
			"k8s:enc:secretbox:v1:etcd-secrets-1")
		prints(t, c.console(), admin+"kubectl get secret "+name+" -o 'jsonpath={.data.a}'", "Yg==")
	}
	c.kubectl(t, "create secret generic new --from-literal a=b")
	storedAs("new")
	c.console().Run(t, admin+`etcdctl put /registry/secrets/default/old "$1"`,
		`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "old", "namespace": "default", "uid": "1"}, "immutable": true, "data": {"a": "Yg=="}}`)
	_, err := c.kmaster("run", "kubernetes.rewrite-secrets", "--yes")
	must.Succeed(t, err)
	storedAs("old")
}
