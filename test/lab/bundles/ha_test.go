//go:build lab

package bundles

import (
	"testing"

	"kmaster/test/lab"
	"kmaster/test/must"
)

// Vagrant, because its pods are routed without VXLAN.
func TestHAControlPlane(t *testing.T) {
	c := newCluster(t, "vagrant", 3, 2)
	c.apply(t)
	c.awaitReady(t)
	loadImages(t, c.workers...)
	prints(t, c.console(), admin+`etcdctl member list | grep -c started`, "3")
	t.Run("a second apply changes nothing", c.secondApply)
	t.Run("no service has crashed", c.nothingCrashed)
	t.Run("a change reaches the control plane one node at a time", c.rollControlPlane)

	// The pillar's address is this one's.
	c.masters[0].PowerOff(t)
	t.Run("with the first off, a new Deployment and Service work", c.deploy)

	c.masters[0].PowerOn(t)
	c.masters[0].Await(t, admin+`kubectl get deployment web`)
	c.masters[1].PowerOff(t)
	t.Run("with the second off, pods are replaced", func(t *testing.T) {
		c.console().Await(t, admin+`kubectl delete pods -l app=web`)
		c.serviceAnswers(t)
	})
	t.Run("the second is replaced as the manual says", c.replaceSecond)
}

func (c *cluster) replaceSecond(t *testing.T) {
	old := c.masters[1]
	c.console().Run(t, admin+`etcdctl member remove "$(etcdctl member list | grep ", $1," | cut -d, -f1)"; kubectl delete node "$1"`, old.Name)
	_, err := c.kmaster("nodes", "remove", old.Name)
	must.Succeed(t, err)

	fresh := c.enrol(t, "cp4", "--role=master", "--provider="+c.provider)
	c.console().Await(t, admin+`etcdctl member add "$1" --peer-urls "https://$2:2380"`, fresh.Name, fresh.Address)
	c.masters = []*lab.Node{c.masters[0], c.masters[2], fresh}
	c.apply(t, "--set", "etcd:config:initial-cluster-state=existing")
	c.awaitReady(t)
	prints(t, fresh, admin+`etcdctl member list | cut -d, -f2,3 | sort | xargs`, "started, cp1 started, cp3 started, cp4")
	c.serviceAnswers(t)
}
