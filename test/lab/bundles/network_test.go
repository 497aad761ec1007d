//go:build lab

package bundles

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"kmaster/test/lab"
	"kmaster/test/must"
)

// pod is a replica of testdata/web.yaml, which answers with its name.
type pod struct{ name, node, address string }

// deploy runs a replica on each worker.
func (c *cluster) deploy(t *testing.T) {
	c.kubectl(t, `apply -f - <<<"$1"`, testdata(t, "web.yaml"))
	c.kubectl(t, `scale deployment web --replicas "$1"`, fmt.Sprint(len(c.workers)))
	c.serviceAnswers(t)
	c.podsReachEachOther(t)
}

// pods waits until each worker has a replica that is ready.
func (c *cluster) pods(t *testing.T) []pod {
	t.Helper()
	var pods []pod
	must.EventuallySucceed(t, "each worker has a pod", func() error {
		listing, err := c.console().Try(admin + `kubectl get pods -l app=web --no-headers \
			-o custom-columns=:.metadata.name,:.spec.nodeName,:.status.podIP,:.status.containerStatuses[0].ready`)
		pods = nil
		for line := range strings.Lines(listing) {
			if fields := strings.Fields(line); fields[3] == "true" && strings.HasPrefix(fields[1], "w") {
				pods = append(pods, pod{fields[0], fields[1], fields[2]})
			}
		}
		if err == nil && len(pods) != len(c.workers) {
			err = fmt.Errorf("the pods are\n%s", listing)
		}
		return err
	})
	return pods
}

// serviceAnswers waits until every replica answers at the ClusterIP, for a control-plane node, each worker and each pod.
func (c *cluster) serviceAnswers(t *testing.T) {
	t.Helper()
	const calls = `for i in 1 2 3 4 5 6 7 8 9 10 11 12; do %s http://10.96.0.80 || exit; done`
	count := fmt.Sprint(len(c.workers))
	for _, node := range append([]*lab.Node{c.console()}, c.workers...) {
		node.Await(t, `test "$(sh -c "$1" | sort -u | grep -c ^web-)" = "$2"`, fmt.Sprintf(calls, "curl -fsm2"), count)
	}
	for _, from := range c.pods(t) {
		c.console().Await(t, admin+`test "$(timeout 20 kubectl exec "$1" -- sh -c "$2" | sort -u | grep -c ^web-)" = "$3"`,
			from.name, fmt.Sprintf(calls, "wget -qO-"), count)
	}
}

func (c *cluster) podsReachEachOther(t *testing.T) {
	t.Helper()
	pods := c.pods(t)
	for _, to := range pods {
		for _, from := range pods {
			c.console().Await(t, admin+`test "$(timeout 20 kubectl exec "$1" -- wget -qO- "http://$2:8080")" = "$3"`, from.name, to.address, to.name)
		}
		c.console().Await(t, `test "$(curl -fsm2 "http://$1:8080")" = "$2"`, to.address, to.name)
	}
	// Only the node's own address has a way back from outside the cluster.
	c.kubectl(t, `exec "$1" -- wget -qO- "$2"`, pods[0].name, c.lab.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
}

func (c *cluster) dns(t *testing.T) {
	image := c.kubectl(t, `-n kube-system get deployment coredns -o 'jsonpath={..containers[0].image}'`)
	for _, node := range c.nodes() {
		node.Run(t, testdata(t, "image.sh"), image, "/srv/kube/coredns")
	}
	c.kubectl(t, `-n kube-system delete pods -l k8s-app=kube-dns --wait=false`) // or they would wait out a failed pull
	for _, from := range c.pods(t) {
		c.console().Await(t, admin+`timeout 10 kubectl exec "$1" -- wget -qO- http://web | grep ^web-`, from.name)
	}
}

func (c *cluster) switchProxy(t *testing.T) {
	const (
		forms = `{ systemctl is-enabled --quiet kube-proxy && echo systemd; ls /etc/kubernetes/manifests | grep -x kube-proxy.yaml; } || true`
		modes = `iptables -t nat -S | grep -q 10.96.0.80 && echo iptables; nft list table ip kube-proxy 2>&1 | grep -q 10.96.0.80 && echo nftables; true`
	)
	expect := func(form, mode, processes string) {
		t.Helper()
		for _, node := range c.workers {
			prints(t, node, forms, form)
			node.Await(t, `set +o pipefail; test "$(`+modes+`)" = "$1"; test "$(pgrep -cx kube-proxy)" = "$2"`, mode, processes)
		}
	}
	expect("systemd", "iptables", "1")

	c.apply(t, "kube-proxy", "--target", "role:node", "--set", "kube_proxy:config:mode=nftables")
	expect("systemd", "nftables", "1")
	c.serviceAnswers(t)

	c.apply(t, "kube-proxy", "--target", "role:node", "--set", "kube_proxy:enabled=false")
	expect("", "nftables", "0")

	for _, node := range c.workers {
		node.Run(t, `nft delete table ip kube-proxy`)
		node.Run(t, testdata(t, "image.sh"), "registry.k8s.io/kube-proxy:v"+c.Version, "/srv/kube/kube-proxy", "/usr/sbin/nft")
	}
	c.apply(t, "kube-proxy", "--target", "role:node", "--set", "kube_proxy:config:mode=nftables", "--set", "kube_proxy:mode=static-pod")
	expect("kube-proxy.yaml", "nftables", "1")
	c.serviceAnswers(t)

	c.apply(t)
	expect("systemd", "iptables", "1")
}

func (c *cluster) reboot(t *testing.T) {
	for _, step := range []func(*lab.Node, testing.TB){(*lab.Node).PowerOff, (*lab.Node).PowerOn} {
		var all sync.WaitGroup
		for _, node := range c.nodes() {
			all.Go(func() { t.Run(node.Name, func(t *testing.T) { step(node, t) }) })
		}
		all.Wait()
	}
	c.serviceAnswers(t)
	for _, node := range c.nodes() {
		prints(t, node, `systemctl is-active containerd docker kubelet cni-routes supervisor chrony logrotate.timer | uniq`, "active")
		prints(t, node, `iptables -S FORWARD | sed -n 1p`, "-P FORWARD ACCEPT")
		c.awaitMinion(t, node.Name)
	}
	must.EqualItems(t, "the changes", c.apply(t).notOK(), nil)
}

func (c *cluster) join(t *testing.T) {
	before := c.invocations(t)
	c.addWorker(t, "--apply")
	c.awaitReady(t)
	c.nodesAreLabelled(t)
	loadImages(t, c.workers[len(c.workers)-1])
	c.deploy(t)
	c.server.Await(t, `kmaster --config /var/lib/kmaster/admin.yaml jobs list | grep -E 'kmaster:catch-up +succeeded'`)
	must.EqualItems(t, "the restarts", c.restartedSince(t, before), nil)
}

func (c *cluster) leave(t *testing.T) {
	last := len(c.workers) - 1
	_, err := c.kmaster("nodes", "remove", c.workers[last].Name)
	must.Succeed(t, err)
	c.workers = slices.Delete(c.workers, last, last+1)
	c.workers[0].Await(t, `test "$(ip route show proto 107 | cut -d' ' -f1 | xargs)" = '10.244.0.0/24 10.244.2.0/24'`)
	c.workers[0].Await(t, `test "$(bridge fdb show dev cni-vxlan | grep -c ' dst ') $(ip -4 neighbour show dev cni-vxlan nud permanent | wc -l)" = '2 2'`)
}
