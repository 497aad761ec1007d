package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kmaster/internal/salt/secret"
	"kmaster/server/fsm"
	"kmaster/server/keys"
	"kmaster/server/sealed"
	"kmaster/test/harness"
	"kmaster/test/must"
)

// storedState reads the newest snapshot of a master that has been stopped.
func storedState(t *testing.T, c *harness.Cluster, dir string) *fsm.State {
	t.Helper()
	var newest string
	var highest int
	for _, path := range must.Get(filepath.Glob(c.Path(dir + "/raft/snapshots/*/state.bin"))) {
		var term, index int
		if must.Get(fmt.Sscanf(filepath.Base(filepath.Dir(path)), "%d-%d-", &term, &index)); index > highest {
			newest, highest = path, index
		}
	}
	state := fsm.New()
	must.Succeed(t, state.Restore(bytes.NewReader(must.Get(os.ReadFile(newest)))))
	return state
}

func terminate(m *harness.Master) {
	m.Signal(syscall.SIGTERM)
	m.Wait().Expect(0)
}

// awaitRotation waits until `keys list` says a text of the open rotation or, if that is empty, until none is open.
func awaitRotation(t *testing.T, c *harness.Cluster, text string) {
	t.Helper()
	must.Eventually(t, "the rotation has come to "+text, func() bool {
		listed := c.Kmaster("keys", "list", "-o", "json", "--master", c.Addresses()).Expect(0).Stdout
		return strings.Contains(listed, text) && (text != "" || !strings.Contains(listed, `"running"`))
	})
}

const heldWorkflow = `
first: {salt.function: [name: cmd.run, tgt: w1, arg: ['touch $DIR/step; while [ -e $DIR/hold ]; do sleep 0.05; done']]}
second: {salt.function: [name: cmd.run, tgt: w1, arg: ['echo {{ pillar.when }} > $DIR/second']]}
`

func TestSealKeyIsRotatedUnderLoadThroughKillsAJoinAndBackups(t *testing.T) {
	c := threeMasters(t)
	c.Write("hold", "")
	c.Write("states/flow.sls", heldWorkflow)
	c.Join("w1")
	recipient := backupKey(t, c).Recipient().String()
	backUp := func(name string) { c.Kmaster("backup", name+".age", "--recipient", recipient).Expect(0) }
	setPillar(c.Workspace, "", "word: "+encrypt(t, c.Workspace, marker))
	for _, word := range []string{"one", "two"} {
		c.Kmaster("apply", "--set", "word="+word).Expect(0)
	}
	flow := c.Kmaster("run", "flow", "--set", "when=late", "--detach").Expect(0).Line()
	c.Await("step")
	oldKey := c.Read("master/seal.key")
	backUp("before")

	down := followers(c)[0]
	down.Kill()
	c.Kmaster("keys", "rotate", "seal", "--detach", "--master", c.Addresses()).Expect(0)
	awaitRotation(t, c, down.Address)
	leader := c.Leader()
	must.Equal(t, "the old key stays while a master is down", strings.HasPrefix(c.Read(leader.Dir+"/seal.key"), oldKey), true)
	down.Start()
	// The leader dies as soon as the new key has arrived. The rotation goes on only once it is back.
	must.Eventually(t, "a new key is on its way", func() bool { return c.Read(down.Dir+"/seal.key") != oldKey })
	leader.Kill()
	backUp("during")
	c.AddMaster(harness.FreeAddress(t))
	leader.Start()
	awaitRotation(t, c, "")
	backUp("after")

	// No master has taken a snapshot by stopping, and the last to join has never had the old key.
	c.AwaitVoters(4)
	for _, m := range c.Masters {
		m.Kill()
	}
	for _, m := range c.Masters {
		m.Start()
	}
	c.AwaitVoters(4)
	last := c.AddMaster(harness.FreeAddress(t))
	c.AwaitVoters(5)
	newKey := c.Read("master/seal.key")
	must.Equal(t, "there is one key, which is new", strings.Count(newKey, "\n") == 1 && newKey != oldKey, true)
	for _, m := range c.Masters {
		must.Equal(t, m.Dir+"/seal.key", c.Read(m.Dir+"/seal.key"), newKey)
	}

	release(t, c)
	c.Kmaster("jobs", "watch", flow, "--master", last.Address).Expect(0)
	must.Equal(t, "the step after the rotation", c.Read("second"), "late\n")
	c.Kmaster("apply", "--set", "word=two", "--wait", "1m").Expect(0) // a repeat, so one step back is still "one"
	c.Kmaster("rollback", "--yes").Expect(0)
	must.Equal(t, "the file after a rollback", c.Read("w1.out"), "one\n")

	for _, name := range []string{"before", "during", "after"} {
		c.Kmaster("restore", name+".age", "--data-dir", name, "--identity", "key").Expect(0)
		address, config := harness.FreeAddress(t), "--config="+name+"/admin.yaml"
		restored := c.Start("kmaster", "serve", "--config=", "--data-dir", name, "--listen", address)
		restored.Await("serving")
		c.Kmaster("keys", "rotate", "seal", config).Expect(0, "Rotated own/seal") // which opens every sealed value
		restored.Kill()
	}
}

func TestARemovedMastersDiskOpensNothingNew(t *testing.T) {
	c := threeMasters(t)
	c.Join("w1")
	old := encrypt(t, c.Workspace, marker)
	c.Write("recipient.txt", c.Kmaster("secret", "key").Expect(0).Stdout)
	setPillar(c.Workspace, "", "\ufeff# a comment\r\nword: '"+old+"' # another\r\n")
	c.Kmaster("apply").Expect(0)
	c.Kmaster("exec", "--target", "w1", "--", "echo", marker).Expect(0)
	removed := c.Masters[2]
	terminate(removed)
	c.Kmaster("masters", "remove", removed.Address).Expect(0)
	c.Masters = c.Masters[:2]

	c.Kmaster("keys", "rotate", "--all", "--wait", "1m").Expect(3, "kmaster secret reencrypt")
	c.Kmaster("apply", "-o", "json").Expect(0).Report("w1=ok") // both keys open values
	said := c.Kmaster("secret", "reencrypt").Expect(0, "pillar/main.sls: 1 value", "recipient.txt: the public key")
	unsaid(t, "the output", said.Stdout+said.Stderr, marker)
	must.Equal(t, "the file", secret.Elide(c.Read("pillar/main.sls")), "\ufeff# a comment\r\nword: '<encrypted value>' # another\r\n")
	must.Equal(t, "the public key", c.Read("recipient.txt"), c.Kmaster("secret", "key").Expect(0).Stdout)
	c.Kmaster("apply", "-o", "json").Expect(0).Report("w1=ok")
	awaitRotation(t, c, "")
	c.Kmaster("rollback", "--yes").Expect(1, "a key that `kmaster keys rotate secrets` has dropped")
	c.Kmaster("apply", "--set", "word="+old, "--dry-run").Expect(1, "rotated and dropped")
	c.Kmaster("apply", "--set", "word=new").Expect(0)
	c.Kmaster("nodes", "list", "--config", removed.Dir+"/admin.yaml", "--wait", "1s").Expect(1)

	terminate(c.Masters[0])
	stolen, current := must.Get(keys.LoadSealKey(c.Path(removed.Dir+"/seal.key"))), must.Get(keys.LoadSealKey(c.Path("master/seal.key")))
	state, values := storedState(t, c, "master"), 0
	for _, record := range state.Snapshot() {
		sealed.Each(record, func(value []byte) {
			parts, _ := sealed.Parse(value)
			must.Get(current.Open(parts.Purpose, value))
			parts.Key = nil // so that the key is tried, whatever the value says
			_, err := stolen.Open(parts.Purpose, parts.Bytes())
			must.FailWith(t, err, "does not open")
			values++
		})
	}
	must.Equal(t, "the CA, the key for secrets, the exec and the --set values were tried", values >= 4, true)
	identities := must.Get(keys.Identities(storedState(t, c, removed.Dir), stolen))
	must.Equal(t, "an old value", must.Get(must.Get(secret.Parse(old)).Decrypt(identities...)), marker)
	_, err := must.Get(secret.Parse(secret.Find("", c.Read("pillar/main.sls"))[0].Text)).Decrypt(identities...)
	must.FailWith(t, err, secret.ErrOtherKey.Error())
	must.Equal(t, "the keys for secrets", len(state.SecretKeys()), 1)
}

func TestAMasterThatIsRemovedInMidRotationLacksTheNewKey(t *testing.T) {
	c := threeMasters(t)
	oldKey, leaving := c.Read("master/seal.key"), c.Masters[2]
	c.Kmaster("keys", "rotate", "seal", "--detach").Expect(0)
	must.Eventually(t, "it has a new key", func() bool { return c.Read(leaving.Dir+"/seal.key") != oldKey })
	leaving.Kill()
	if !strings.Contains(c.Read(leaving.Dir+"/seal.key"), oldKey) { // the kill came after the rotation's end
		c.Kmaster("keys", "rotate", "seal", "--detach").Expect(0)
	}
	awaitRotation(t, c, leaving.Address)
	c.Kmaster("masters", "remove", leaving.Address).Expect(0)
	awaitRotation(t, c, "")
	must.Equal(t, "it has the key in use", keys.ShareAKey([]byte(c.Read(leaving.Dir+"/seal.key")), []byte(c.Read("master/seal.key"))), false)
}

func TestTheOldKeyForSecretsStaysWhileAnythingNeedsIt(t *testing.T) {
	c, minions := fleet(t, greeting, "w1", "w2")
	c.Kmaster("keys", "rotate", "--all").Expect(0, "own/seal", "own/secrets") // a tree without secrets needs nothing more

	// A value that has never been applied.
	setPillar(c.Workspace, "", "word: "+encrypt(t, c.Workspace, marker))
	c.Kmaster("keys", "rotate", "secrets").Expect(3, "kmaster secret reencrypt")
	for name, flags := range map[string][]string{"viewer": {"--role", "viewer"}, "limited": {"--role", "operator", "--target", "role:web"}, "operator": {"--role", "operator"}} {
		c.Kmaster(append([]string{"users", "add", name}, flags...)...).Expect(0)
	}
	before := c.Read("pillar/main.sls")
	c.Kmaster("secret", "reencrypt", "--config", "viewer.yaml").Expect(1, "needs the role operator")
	c.Kmaster("secret", "reencrypt", "--config", "limited.yaml").Expect(1, "not open to limited")
	c.Kmaster("secret", "reencrypt", "--dry-run").Expect(0, "Would re-encrypt 1 value")
	c.Write("pillar/cut.sls", "\nx: "+before[len("word: "):len(before)-3])
	c.Kmaster("secret", "reencrypt").Expect(1, "pillar/cut.sls:2", "--skip-unreadable")
	must.Equal(t, "the file", c.Read("pillar/main.sls"), before)
	c.Kmaster("secret", "reencrypt", "--config", "operator.yaml", "--skip-unreadable").Expect(0, "Re-encrypted 1 value")
	c.Kmaster("audit").Expect(0, "secret reencrypt")
	awaitRotation(t, c, "")

	// A --set value, and a node that is offline.
	c.Kmaster("apply").Expect(0)
	c.Kmaster("apply", "--target", "w1", "--set", "word="+encrypt(t, c.Workspace, marker+"2")).Expect(0)
	stop(c, "w2", minions["w2"])
	c.Kmaster("keys", "rotate", "secrets").Expect(3, "w1", "offline nodes", "w2")
	set := encrypt(t, c.Workspace, marker+"3")
	c.Kmaster("secret", "reencrypt", "--skip-unreadable").Expect(0)
	c.Kmaster("apply", "--skip-offline", "--set", "word="+set).Expect(0)
	c.Kmaster("keys", "rotate", "secrets", "--wait", "1s").Expect(3, "w2", "--skip-offline")
	c.Kmaster("keys", "rotate", "secrets", "--skip-offline").Expect(0, "left out for being offline: w2")
	c.StartMinion("w2")
	c.Kmaster("apply", "-o", "json").Expect(0).Report("w1=changed w2=ok")
	must.Equal(t, "the value", c.Read("w1.out"), marker+"\n")
}
