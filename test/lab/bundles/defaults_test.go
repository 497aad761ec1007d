//go:build lab

package bundles

import (
	"fmt"
	"testing"

	"kmaster/test/lab"
)

// awaitNode waits until a Node has its roles, pod range and taints.
func (c *cluster) awaitNode(t *testing.T, node *lab.Node, want string) {
	t.Helper()
	c.console().Await(t, admin+`got=$(kubectl get node "$1" --no-headers | awk '{print $3}'; kubectl get node "$1" -o 'jsonpath={.spec.podCIDR} {..taints[*].key}')
		echo $got; test "$(echo $got)" = "$2"`, node.Name, want)
}

func (c *cluster) nodesAreLabelled(t *testing.T) {
	c.awaitNode(t, c.masters[0], "control-plane 10.244.0.0/24 node-role.kubernetes.io/control-plane")
	for i, node := range c.workers {
		c.awaitNode(t, node, fmt.Sprintf("worker 10.244.%d.0/24", i+1))
	}
}

func (c *cluster) auditHidesSecrets(t *testing.T) {
	prints(t, c.console(), admin+`kubectl create secret generic audited --from-literal a=hunter22 >/dev/null
		token=$(kubectl create token default)
		kubectl create --raw /apis/authentication.k8s.io/v1/tokenreviews -f - <<<"{\"spec\": {\"token\": \"$token\"}}" >/dev/null
		kubectl delete secret audited >/dev/null
		for text in '"name":"audited"' hunter22 aHVudGVyMjI "$token"; do
			grep -qF -- "$text" /var/log/kubernetes/audit/audit.log && echo yes || echo no; done | xargs`, "yes no no no")
}

// metrics-server has no image here, so curl scrapes a kubelet with what its pods would have.
func (c *cluster) metricsServerMayScrape(t *testing.T) {
	c.console().Await(t, admin+`kubectl -n kube-system get deployment metrics-server -o 'jsonpath={.spec.template.metadata.annotations.kmaster/kubelet-ca}' >/run/ca.crt
		curl -fsS --cacert /run/ca.crt -H "Authorization: Bearer $(kubectl -n kube-system create token metrics-server)" "https://$1:10250/metrics/resource"`,
		c.workers[0].Address)
	c.console().Run(t, `curl -sS --cacert /etc/kubernetes/pki/ca.crt "https://$1:10250/" || test $? = 60`, c.workers[0].Address)
}
