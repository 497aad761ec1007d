package fleet

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/test/must"
)

func passwordFor(target string) files {
	return files{
		"top.sls.yaml":   "base: {'*': [got]}",
		"states/got.sls": "/got: {file.managed: [contents: \"{{ pillar.get('password', 'none') }}\"]}",
		"pillar/top.sls": "base:\n  '" + target + "': [db]\n", "pillar/db.sls": "host: {{ grains.fqdn }}\npassword: !secret q8Zr4vTn2LxW\n",
	}
}

func (c *cluster) joinWith(id string, grant client.Grant) *node {
	n := c.newNode(id)
	n.Root, n.Token = c.t.TempDir(), c.token(grant)
	return n.start()
}

func (o outcome) wantRefusal(t *testing.T, id, text string) {
	t.Helper()
	said := ""
	for _, problem := range o.nodes[id].Errors {
		said += problem.Error()
	}
	for _, state := range o.nodes[id].States {
		said += state.Comment
	}
	if o.nodes[id].Status != report.NodeFailed || !strings.Contains(said, text) {
		t.Fatalf("%s should fail with %q: %+v", id, text, o.nodes[id])
	}
}

func TestANodesOwnGrainEarnsItNoSecret(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	db := c.joinWith("db", client.Grant{Roles: []string{"db"}})
	web := c.joinWith("web", client.Grant{Roles: []string{"web"}, IDPattern: "web"})
	for _, dryRun := range []bool{true, false} {
		done := c.run(client.Spec{Kind: client.Apply, Revision: c.upload(passwordFor("role:db or G@kernel:Linux")), DryRun: dryRun, Wait: must.Patience})
		done.wantRefusal(t, "web", "db.sls:2: the pillar key password is a secret that web gets only through its grain kernel")
	}
	if db.file("got") != "q8Zr4vTn2LxW\n" || web.file("got") != "" {
		t.Errorf("db has %q, and web %q", db.file("got"), web.file("got"))
	}
	must.Succeed(t, filepath.WalkDir(web.DataDir, func(path string, _ os.DirEntry, _ error) error {
		if strings.Contains(contents(path), "q8Zr4vTn2LxW") {
			t.Errorf("%s holds the secret", path)
		}
		return nil
	}))
}

func TestASecretGoesByIDOnlyOnceThatIsVouchedFor(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.joinWith("db1", client.Grant{IDPattern: "db*"})
	c.joinWith("web1", client.Grant{})
	c.apply(passwordFor("db*")).want(t, statuses{"db1": report.NodeChanged, "web1": report.NodeChanged})

	late := c.follower("db2")
	must.Eventually(t, "db2 has tried", func() bool { return len(c.jobsOf("kmaster:catch-up")) == 1 })
	c.show(c.jobsOf("kmaster:catch-up")[0].ID).wantRefusal(t, "db2", "kmaster nodes approve db2")
	c.stopMaster()
	c.startMaster()
	vouched := func() (ids []string) {
		for _, node := range must.Get(c.Nodes(c.ctx, "")) {
			if node.Vouched {
				ids = append(ids, node.ID)
			}
		}
		return ids
	}
	if !slices.Equal(vouched(), []string{"db1"}) || late.file("got") != "" {
		t.Fatalf("%v are vouched for, and db2 has %q", vouched(), late.file("got"))
	}

	must.Get(c.ApproveNode(c.ctx, "db2"))
	late.awaitFile("got", "q8Zr4vTn2LxW\n")
	must.Get(c.ApproveNode(c.ctx, "db2"))
	approvals := 0
	must.Get(c.Audit(c.ctx, client.AuditQuery{Node: "db2"}, func(entry client.AuditEntry) error {
		if entry.Action == "nodes approve" {
			approvals++
		}
		return nil
	}))
	if approvals != 1 || !slices.Equal(vouched(), []string{"db1", "db2"}) {
		t.Errorf("%d approvals are on record, and %v are vouched for", approvals, vouched())
	}
}

func TestApprovalTakesNoNewerRevisionBack(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.staged("first")
	n := c.follower("special")
	c.apply(motd("one"))
	c.run(client.Spec{Kind: client.Apply, Revision: c.upload(motd("two")), Target: "special"})
	must.Get(c.ApproveNode(c.ctx, "special"))
	c.follower("witness").awaitFile("etc/motd", "one")
	c.jobsOf("")
	if n.file("etc/motd") != "two" {
		t.Errorf("the approved node has %q", n.file("etc/motd"))
	}
}

func TestCertificatesAndSharedKeysGoByIDOnlyOnceThatIsVouchedFor(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.staged("db1")
	content := files{
		"top.sls.yaml": `
certificates:
  any: {ca: main, target: '*', common_name: '{id}', usages: [client]}
  db: {ca: main, target: 'db*', common_name: db, usages: [client]}
shared_keys:
  db: {target: 'not web*'}
base: {'*': [keys]}`,
		"states/keys.sls": `
/any.crt: {pki.certificate: [key: /any.key, policy: any]}
/db.crt: {pki.certificate: [key: /db.key, policy: db]}
/shared.key: {pki.shared_key: [key: db]}`,
	}
	c.apply(content).wantRefusal(t, "db1", "kmaster nodes approve db1")
	if n.file("any.crt") == "" || n.file("db.crt")+n.file("shared.key") != "" {
		t.Fatalf("got %q, %q and a shared key of %d bytes", n.file("any.crt"), n.file("db.crt"), len(n.file("shared.key")))
	}
	must.Get(c.ApproveNode(c.ctx, "db1"))
	c.apply(content).want(t, statuses{"db1": report.NodeChanged})
}
