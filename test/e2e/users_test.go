package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/test/harness"
	"kmaster/test/must"
)

func as(c *harness.Cluster, user string, args ...string) harness.Result {
	return c.Run("kmaster", append([]string{"--config", user + ".yaml"}, args...)...)
}

func TestALimitedOperatorGetsItsShareOnly(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Write("top.sls.yaml", "base: {'role:web': [site], 'role:db': [tables]}")
	c.Write("states/site.sls", "site: test.nop")
	c.Write("states/tables.sls", "tables: test.nop")
	c.Join("w", "--role", "web")
	c.Join("d", "--role", "db")
	add := func(target string) harness.Result {
		return c.Kmaster("users", "add", "web", "--role", "Operator", "--target", target)
	}
	add("G@os:Debian").Expect(1, `a node chooses its own grain "os"`)
	add("E@w.*").Expect(1, "not regular expressions")
	add("").Expect(1, "--target is empty")
	c.Kmaster("users", "add", "typo", "--role", "operator", "--target", "role:wbe").Expect(0, "selects no node")
	add("role:web").Expect(0, "web.yaml")
	add("role:web").Expect(1, "never overwritten")
	if info, err := os.Stat(c.Path("web.yaml")); err != nil || info.Mode() != 0o600 {
		t.Fatal(info, err)
	}
	as(c, "web", "whoami").Expect(0, "operator, limited to", "role:web")

	withPillar(c, "password: ''\n")
	const unapplied = "an unlimited user has applied"
	as(c, "web", "apply", "--target", "w").Expect(1, unapplied, "this one is new")
	c.Kmaster("apply", "--dry-run").Expect(0)
	c.Kmaster("apply", "site", "--target", "w").Expect(0)
	as(c, "web", "apply", "--target", "w", "--dry-run").Expect(1, unapplied, "only dry runs")
	theirs := c.Kmaster("apply", "-o", "json", "--set", "password=hunter2").Expect(0).Report("d=ok w=ok")
	c.Kmaster("exec", "--target", "d", "--", "echo", "hunter2").Expect(0)

	as(c, "web", "apply", "--target", "role:web").Expect(0)
	must.Equal(t, "checking out with another umask", os.Chmod(c.Path("states/site.sls"), 0o660), nil)
	as(c, "web", "apply", "site", "--target", "w").Expect(0)
	as(c, "web", "apply").Expect(1, "reaches beyond it", `pass --target "role:web"`)
	as(c, "web", "ping", "--target", "w or d", "--skip-offline").Expect(1, "reaches beyond it")
	as(c, "web", "ping", "--target", "nothing").Expect(1, "no node matched")
	as(c, "web", "ping", "--target", "w or I@password:h*").Expect(1, "only a node's ID, role and provider")
	as(c, "web", "nodes", "list", "--target", "I@password:h*").Expect(1, "only a node's ID, role and provider")
	as(c, "web", "apply", "tables", "--target", "w").Expect(1, `does not give w "tables"`)
	as(c, "web", "apply", "--target", "w", "--set", "a=b").Expect(1, "--set")
	as(c, "web", "exec", "--target", "w", "--", "true").Expect(1, "run no program")
	as(c, "web", "jobs", "show", theirs.ID).Expect(1, "nobody else's")
	as(c, "web", "nodes", "show", "d").Expect(1, "there is no node")
	var nodes, own []struct{ ID string }
	as(c, "web", "nodes", "list", "-o", "json").Expect(0).Decode(&nodes)
	must.Equal(t, "the nodes", fmt.Sprint(nodes), "[{w}]")
	as(c, "web", "jobs", "list", "-o", "json").Expect(0).Decode(&own)
	must.Equal(t, "the jobs", len(own), 2)

	c.Kmaster("users", "set", "web", "--role", "viewer").Expect(0)
	as(c, "web", "apply", "--dry-run").Expect(1, "this needs the role operator")
	audit := as(c, "web", "audit", "-o", "json").Expect(0)
	must.Equal(t, "a secret in the audit log", strings.Contains(audit.Stdout, "hunter2"), false)
	var entries []client.AuditEntry
	as(c, "web", "audit", "--node", "w", "--user", "web", "--since", "1h", "-o", "json").Expect(0).Decode(&entries)
	if len(entries) != 2 || entries[0].Revision != theirs.Revision || !slices.Equal(entries[0].Nodes, []string{"w"}) {
		t.Errorf("got %+v", entries)
	}
	c.Token("--for", "master")
	as(c, "web", "audit").Expect(0, "enrol", "users set", "dry run", "for=master")
	must.Equal(t, "an early audit", as(c, "web", "audit", "--until", "2001-01-01", "-o", "json").Line(), "[]")
	c.Master.Await("call refused")
}

func TestRemovalTakesEffectOnEveryMaster(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	minion := c.Join("n")
	stop(c, "n", minion)
	c.Kmaster("users", "add", "bob", "--role", "operator").Expect(0)
	var watchers []*harness.Process
	for _, master := range strings.Split(c.Addresses(), ",") {
		watchers = append(watchers, c.Start("kmaster", "--config", "bob.yaml", "ping", "--wait", "5m", "--master", master))
	}
	must.Eventually(t, "all three wait", func() bool { return len(jobs(c)) == 3 })
	c.Kmaster("users", "remove", "bob").Expect(0)
	for _, watcher := range watchers {
		watcher.Await("the user bob was removed")
	}

	c.Write("leaked.yaml", c.Read(c.Masters[0].Dir+"/admin.yaml"))
	as(c, "leaked", "users", "remove", "admin").Expect(0)
	as(c, "leaked", "users").Expect(1, "was revoked")
	for _, master := range c.Masters {
		must.Eventually(t, "the new admin.yaml works", func() bool { return as(c, master.Dir+"/admin", "users").Code == 0 })
	}
}

func TestCertificatesRenewAndThereIsAWayBackAfterExpiry(t *testing.T) {
	t.Parallel()
	const life = 6 * time.Second
	c := harness.NewCluster(t)
	c.Kmaster("users", "add", "tester", "--role", "admin").Expect(0) // whose certificate outlasts any slow command
	c.Env = append(c.Env, "KMASTER_CONFIG="+c.Path("tester.yaml"))
	first := c.Masters[0]
	first.Kill()
	first.Flags = []string{"--certificate-life", life.String()}
	first.Start()
	c.AddMaster(harness.FreeAddress(t), first.Flags...)
	c.AwaitVoters(2)
	awake := c.Join("awake")
	stop(c, "asleep", c.Join("asleep"))
	stop(c, "gone", c.Join("gone"))
	c.Kmaster("nodes", "remove", "gone").Expect(0)
	for _, name := range []string{"idle", "ci"} {
		c.Kmaster("users", "add", name, "--role", "viewer").Expect(0)
	}
	if err := os.Chmod(c.Path("ci.yaml"), 0o400); err != nil {
		t.Fatal(err)
	}
	c.Write("copy.yaml", c.Read(c.Masters[0].Dir+"/admin.yaml"))
	time.Sleep(life)

	c.Kmaster("users", "renew", "ci").Expect(0)
	as(c, "ci", "whoami").Expect(0, "renewed for this command only")
	as(c, "copy", "whoami").Expect(1, "expired", "admin.yaml in the data folder")
	as(c, "idle", "whoami").Expect(1, "expired", "kmaster users renew idle")
	c.Write("idle.yaml", strings.ReplaceAll(c.Read("idle.yaml")+"# mine\nwait: 20s\n", "\n", "\r\n"))
	c.Kmaster("users", "renew", "idle").Expect(0)
	before := c.Read("idle.yaml")
	as(c, "idle", "whoami").Expect(0, "Renewed the certificate in")
	if after := c.Read("idle.yaml"); after == before || !strings.Contains(after, "# mine") || !strings.Contains(after, "wait: 20s") {
		t.Errorf("the file became %s", after)
	}
	must.Eventually(t, "the master's own admin.yaml works", func() bool { return as(c, "master/admin", "whoami").Code == 0 })

	awake.Await("certificate renewed")
	c.StartMinion("asleep").Await("certificate renewed")
	c.StartMinion("gone").Wait().Expect(1, "was removed")
	c.Kmaster("ping").Expect(0, "awake", "asleep")
}
