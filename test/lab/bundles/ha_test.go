//go:build lab

package bundles

import (
	"regexp"
	"strings"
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
	t.Run("the second is forgotten, and a new node takes its place", c.replaceSecond)
	t.Run("a member that has lost its data joins again", c.loseData)
	t.Run("a snapshot is restored", c.restore)
}

func (c *cluster) membersAre(t *testing.T, want string) {
	t.Helper()
	prints(t, c.console(), admin+`etcdctl member list | grep 'started.*false$' | cut -d, -f3 | sort | xargs; etcdctl member list | wc -l`, want+"\n3")
}

func (c *cluster) replaceSecond(t *testing.T) {
	_, err := c.kmaster("nodes", "remove", "--force", c.masters[1].Name)
	must.Succeed(t, err)
	c.masters = []*lab.Node{c.masters[0], c.masters[2], c.enrol(t, "cp4", "--role=master", "--provider="+c.provider)}
	preview, err := c.kmaster("apply", "etcd", "--target", "role:master", "--dry-run")
	if err != nil || !strings.Contains(preview, "Add cp4 to etcd as a learner") || !strings.Contains(preview, "Remove cp2 from etcd") {
		t.Errorf("the dry run does not name both members: %v\n%s", err, preview)
	}
	c.apply(t)
	c.awaitReady(t)
	c.membersAre(t, "cp1 cp3 cp4")
	c.serviceAnswers(t)
}

func (c *cluster) loseData(t *testing.T) {
	c.masters[0].Run(t, `systemctl stop etcd; rm -r /var/lib/etcd/default; systemctl start etcd; ! systemctl is-active etcd`)
	c.apply(t, "--target", "cp1")
	c.membersAre(t, "cp1 cp3 cp4")
}

func (c *cluster) restore(t *testing.T) {
	text, err := c.kmaster("run", "kubernetes.snapshot", "--set", "snapshot_node=cp3")
	must.Succeed(t, err)
	c.kubectl(t, "delete service web")
	_, err = c.kmaster("run", "kubernetes.restore", "--set", "snapshot=cp3:"+regexp.MustCompile(`/var/backups/\S+\.db`).FindString(text))
	must.Succeed(t, err)
	c.membersAre(t, "cp1 cp3 cp4")
	c.awaitReady(t)
	c.serviceAnswers(t)
}
