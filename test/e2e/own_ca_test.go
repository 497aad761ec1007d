package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/test/harness"
	"kmaster/test/must"
)

// ownCA returns the entry of `keys list` for the cluster's own CA.
func ownCA(c *harness.Cluster) client.Key {
	var keys []client.Key
	c.Kmaster("keys", "list", "-o", "json", "--wait", "1m").Expect(0).Decode(&keys)
	return keys[slices.IndexFunc(keys, func(key client.Key) bool { return key.ID == "own/kmaster" })]
}

// awaitOnly waits until a phase of the CA's rotation waits for one offline node or master, and nothing else.
func awaitOnly(t *testing.T, c *harness.Cluster, phase, name string) {
	t.Helper()
	must.Eventually(t, "the phase "+phase+" waits only for "+name, func() bool {
		r := ownCA(c).Rotation
		return r != nil && r.Phase == phase && len(r.Waits) == 1 && r.Waits[0].Offline && slices.Equal(r.Waits[0].Names, []string{name})
	})
}

func nodeIdentity(t *testing.T, c *harness.Cluster, id string) (identity struct{ Key, CA string }) {
	t.Helper()
	must.Succeed(t, json.Unmarshal([]byte(c.Read("minions/"+id+"/identity.json")), &identity))
	return identity
}

func killFollower(c *harness.Cluster) *harness.Master {
	leader := c.Leader()
	follower := c.Masters[slices.IndexFunc(c.Masters[1:], func(m *harness.Master) bool { return m != leader })+1]
	follower.Kill()
	return follower
}

func TestTheCAIsReplacedUnderAJobAndThroughTheDeathOfEachLeader(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	c.States(held)
	c.Write("hold", "")
	running := c.Join("w1")
	stop(c, "w2", c.Join("w2"))
	before := nodeIdentity(t, c, "w1")
	c.Write("copy.yaml", c.Read("master/admin.yaml"))
	job := c.Start("kmaster", "apply", "--target", "w1", "--wait", "2m", "-o", "json")
	c.Await("w1.runs")
	restartLeader := func() {
		leader := c.Leader()
		leader.Kill()
		leader.Start()
	}

	away := killFollower(c)
	rotate := c.Start("kmaster", "keys", "rotate", "kmaster", "--config", "copy.yaml", "--wait", "2m")
	awaitOnly(t, c, "trust", away.Address)
	restartLeader()
	away.Start()

	awaitOnly(t, c, "reissue", "w2")
	restartLeader()
	c.AwaitVoters(3)
	away = killFollower(c)
	c.StartMinion("w2")

	awaitOnly(t, c, "drop", away.Address)
	restartLeader()
	away.Start()
	rotate.Wait().Expect(0, "Moved copy.yaml", "Rotated own/kmaster")

	release(t, c)
	job.Wait().Expect(0).Report("w1=changed")
	must.Equal(t, "the job's runs", c.Read("w1.runs"), "run\n")
	must.Equal(t, "the minion still runs", running.Running(), true)
	after := nodeIdentity(t, c, "w1")
	must.Equal(t, "the node's CA", after.CA, ownCA(c).Fingerprint)
	must.Equal(t, "the node has a new key and CA", after.Key != before.Key && after.CA != before.CA, true)

	// Each starts from what it has stored, and the joined masters with their old tokens.
	running.Kill()
	for _, m := range c.Masters {
		m.Kill()
	}
	for _, m := range c.Masters {
		m.Start()
	}
	c.StartMinion("w1")
	for _, m := range c.Masters {
		c.Kmaster("whoami", "--config", m.Dir+"/admin.yaml", "--master", m.Address, "--wait", "1m").Expect(0)
	}
	c.Kmaster("ping", "--config", "copy.yaml", "--wait", "1m").Expect(0)
}

func TestARemovedMastersDiskOpensNothingAfterARotation(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	minion := c.Join("w1")
	removed := c.Masters[2]
	removed.Kill()
	c.Kmaster("masters", "remove", removed.Address, "--wait", "1m").Expect(0)
	oldAdmin := removed.Dir + "/admin.yaml"
	oldFile := c.Read(oldAdmin)
	stream := c.Start("kmaster", "events", "--follow", "--config", oldAdmin, "--wait", "1m")
	stream.Await("node/joined")

	c.Kmaster("keys", "rotate", "kmaster", "--dry-run").Expect(0, "A removed master's seal.key opens the new CA")
	c.Kmaster("keys", "rotate", "--all", "--wait", "1m").Expect(0)
	stream.Wait().Expect(1, "has replaced the cluster's CA")
	must.Equal(t, "the removed master's admin.yaml", c.Read(oldAdmin), oldFile)
	c.Kmaster("whoami", "--config", oldAdmin).Expect(1, "take the one that is now in the data folder of a master")

	// Started again, it does not know that it was removed, and neither master listens to it.
	removed.Start()
	removed.Await("has left this master out")
	removed.Kill()

	// On its own it serves, and the node does not take it for a master.
	c.Kmaster("masters", "recover", "--config=", "--data-dir", removed.Dir).Expect(0)
	removed.Start()
	minion.Kill()
	must.Succeed(t, os.Remove(c.Path("minions/w1/masters.json")))
	c.Start("kminion", "run", "--master", removed.Address, "--data-dir", c.Path("minions/w1")).Await("comes from another CA")

	// Its seal.key does not open a later copy of the state.
	later := c.Masters[1]
	later.Kill()
	c.Write(later.Dir+"/seal.key", c.Read(removed.Dir+"/seal.key"))
	later.Launch().Wait().Expect(1, "seal.key does not open the CA key")
}

func TestThoseWhomANewCALeavesOutAreToldTheWayBackIn(t *testing.T) {
	c, minions := fleet(t, greeting, "w1", "w2")
	c.Kmaster("apply").Expect(0)
	c.Kmaster("apply", "--target", "w1", "--set", "word=planned", "--dry-run", "--save-plan", "plan.json").Expect(0)
	for _, name := range []string{"alice", "bob", "ci", "root"} {
		c.Kmaster("users", "add", name, "--role", "admin").Expect(0)
	}
	must.Succeed(t, os.Chmod(c.Path("ci.yaml"), 0o400))
	c.Write("alice-laptop.yaml", c.Read("alice.yaml"))
	c.Write("copy.yaml", c.Read("master/admin.yaml"))
	unused, during := c.Token(), c.Token()
	stop(c, "w2", minions["w2"])
	shown := func() (node struct {
		Number   int
		Revision string
	}) {
		c.Kmaster("nodes", "show", "w2", "-o", "json").Expect(0).Decode(&node)
		return node
	}
	w2 := shown()

	c.Kmaster("keys", "rotate", "kmaster", "--config", "ci.yaml").Expect(1, "a new CA would cut you off")
	c.Kmaster("keys", "rotate", "kmaster", "--config", "root.yaml", "--dry-run", "--skip-offline").Expect(0, "desired state (w2)", "(alice, bob, ci)")
	c.Kmaster("keys", "rotate", "kmaster", "--config", "root.yaml", "--detach").Expect(0)
	must.Eventually(t, "the rotation waits for its user", func() bool {
		r := ownCA(c).Rotation
		return slices.ContainsFunc(r.Waits, func(wait client.RotationWait) bool { return slices.Contains(wait.Names, "root") })
	})
	c.Kmaster("whoami", "--config", "alice.yaml").Expect(0, "Moved")
	c.Kmaster("whoami", "--config", "alice-laptop.yaml").Expect(0, "Moved")
	c.Kmaster("whoami", "--config", "ci.yaml").Expect(0, "stop working", "read-only")
	c.Kmaster("whoami", "--config", "copy.yaml").Expect(0, "stop working", "copy it from a master again")
	c.Kmaster("users", "add", "dora", "--role", "viewer", "--config", "alice.yaml").Expect(0)
	c.StartMinion("w3", "--token", during)
	c.AwaitOnline("w3", true)
	c.Kmaster("keys", "rotate", "kmaster", "--config", "root.yaml", "--skip-offline").Expect(0,
		"desired state (w2)", "`kmaster users add` (bob, ci)", "user data ("+strings.Split(unused, ".")[1]+")", "Take a new backup")

	for _, file := range []string{"root", "alice", "alice-laptop", "dora"} {
		c.Kmaster("whoami", "--config", file+".yaml").Expect(0)
	}
	c.Kmaster("whoami", "--config", "bob.yaml").Expect(1, "`kmaster users remove bob`")
	c.Kmaster("users", "remove", "alice").Expect(0)
	c.Kmaster("users", "add", "alice", "--role", "viewer", "--file", "another.yaml").Expect(0)
	c.Kmaster("whoami", "--config", "alice.yaml").Expect(1, "was removed")
	c.StartMinion("w4", "--token", unused).Wait().Expect(1, "since the token was made")
	c.Kmaster("apply", "--plan", "plan.json", "-o", "json").Expect(0).Report("w1=changed")

	leftOut := c.StartMinion("w2")
	leftOut.Await("`kmaster token create --id w2`")
	leftOut.Kill()
	c.StartMinion("w2", "--token", c.Token("--id", "w2")).Await("moved to the cluster's new CA")
	must.Eventually(t, "no node is behind", func() bool { return len(ownCA(c).Behind) == 0 })
	must.Equal(t, "the node", shown(), w2)

	// A second rotation starts from certificates of the first.
	c.Kmaster("keys", "rotate", "kmaster", "--config", "root.yaml").Expect(0)
	c.Kmaster("ping", "--config", "root.yaml", "-o", "json").Expect(0).Report("w1=ok w2=ok w3=ok")
}

func TestBackupsFromBeforeDuringAndAfterANewCAAreRestored(t *testing.T) {
	c, minions := fleet(t, greeting, "w1", "w2")
	recipient := backupKey(t, c).Recipient().String()
	backup := func(name string) { c.Kmaster("backup", name, "--recipient", recipient).Expect(0) }
	restore := func(name string) {
		c.Master.Kill()
		must.Succeed(t, os.RemoveAll(c.Path("master")))
		c.Write("none.yaml", "")
		c.Kmaster("restore", name, "--config", "none.yaml", "--data-dir", "master", "--identity", "key").Expect(0)
		c.StartMaster()
	}
	apply := func(word string) {
		c.Kmaster("apply", "--set", "word="+word, "--wait", "1m", "-o", "json").Expect(0).Report("w1=changed w2=changed")
	}
	old := ownCA(c).Fingerprint
	backup("before.age")
	stop(c, "w2", minions["w2"])
	c.Kmaster("keys", "rotate", "kmaster", "--detach").Expect(0)
	awaitOnly(t, c, "reissue", "w2")
	backup("during.age")
	c.StartMinion("w2")
	must.Eventually(t, "the rotation ends", func() bool { return ownCA(c).Rotation == nil })
	backup("after.age")

	restore("after.age")
	apply("after")

	// It has yet to hear of w2's new key.
	restore("during.age")
	c.Kmaster("keys", "rotate", "kmaster", "--wait", "1m").Expect(0, "goes on")
	apply("during")

	restore("before.age")
	must.Equal(t, "the CA", ownCA(c).Fingerprint, old)
	minions["w1"].Await("comes from another CA")
}
