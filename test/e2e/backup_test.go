package e2e

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"kmaster/internal/api/report"
	"kmaster/test/harness"
	"kmaster/test/must"
)

// backupKey writes the file "key" as Windows would save it. An age key spares the tests a second of scrypt.
func backupKey(t *testing.T, c *harness.Cluster) *age.X25519Identity {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	must.Equal(t, "making a key", err, nil)
	c.Write("key", "\ufeff# a comment\r\n \r\n"+key.String()+" \r\n")
	return key
}

func TestARestoredMasterTakesOverTheFleet(t *testing.T) {
	c, minions := fleet(t, greeting, "w1", "w2")
	first := c.Kmaster("apply", "--set", "word=sealed", "-o", "json").Expect(0).Report("w1=changed w2=changed")
	stop(c, "w2", minions["w2"])
	c.States(held)
	open := detach(c, "--wait", "10m")
	c.Await("w1.runs")
	c.Kmaster("backup", "b.age", "--recipient", backupKey(t, c).Recipient().String()).Expect(0, "2 nodes, 2 revisions and 2 jobs")
	later := detach(c, "--wait", "10m")
	firstSecret := encrypt(t, c.Workspace, marker, "--config", c.Path("master/admin.yaml"))
	c.Write("old-admin.yaml", c.Read("master/admin.yaml"))
	c.Master.Kill()
	must.Equal(t, "removing the folder", os.RemoveAll(c.Path("master")), nil)

	c.Env = append(c.Env, "KMASTER_CONFIG="+c.Path("master/admin.yaml"))
	c.Run("kmaster", "restore", "b.age", "--data-dir", "master").Expect(1, "KMASTER_CONFIG names it, and --config= uses none")
	c.Env = append(c.Env, "KMASTER_CONFIG="+c.Path("old-admin.yaml"))
	c.Kmaster("restore", "b.age", "--config=", "--data-dir", "master", "--identity", "key").Expect(0, "2 jobs, 1 of them cancelled")
	c.Kmaster("masters", "recover", "--config=", "--data-dir", "master").Expect(1, "is a cluster of its own already")
	c.StartMaster()
	watched := c.Kmaster("jobs", "watch", open, "-o", "json").Expect(1, "restored from a backup").Report("w1=interrupted w2=skipped")
	must.Equal(t, "the job's status", watched.Status, report.JobCancelled)
	c.Kmaster("jobs", "show", later).Expect(1, "there is no job")
	c.Kmaster("audit").Expect(0, "backup", "kmaster:restore")
	release(t, c)
	awaitStatus(t, c, open, "w1", report.NodeChanged)
	c.Kmaster("jobs", "watch", open).Expect(1, "cancelled")

	second := c.AddMaster(harness.FreeAddress(t))
	c.AwaitVoters(2)
	c.Kmaster("jobs", "show", first.ID, "--master", second.Address).Expect(0, "greeting")
	c.StartMinion("w2")
	c.States(greeting)
	c.Kmaster("apply", "-o", "json").Expect(0).Report("w1=changed w2=changed")
	must.Equal(t, "the runs of the cancelled job", c.Read("w1.runs")+c.Read("w2.runs"), "run\n")

	c.States("secret: {file.managed: [name: $DIR/secret, contents_pillar: word, contents_newline: false]}")
	c.Kmaster("apply", "--target", "w1", "--set", "word="+firstSecret).Expect(0)
	must.Equal(t, "a value that was first encrypted after the backup", c.Read("secret"), marker)
}

func TestOldMastersDoNotMixWithARestoredOne(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	c.Kmaster("backup", "b.age", "--master", c.Masters[1].Address, "--recipient", backupKey(t, c).Recipient().String()).Expect(0)
	c.Master.Kill()
	must.Equal(t, "removing the folder", os.RemoveAll(c.Path("master")), nil)
	c.Kmaster("restore", "b.age", "--config=", "--data-dir", "master", "--identity", "key").Expect(0)
	c.StartMaster() // at the address where the other two, which still have a quorum, look for the first

	old := c.Masters[1].Address + "," + c.Masters[2].Address
	c.Token("--role", "new-only", "--master", c.Address)
	c.Token("--role", "old-only", "--master", old)
	c.Masters[2].Kill()
	c.Kmaster("token", "create", "--master", c.Masters[1].Address, "--wait", "1s").Expect(1) // the restored one is no second vote
	listed := c.Kmaster("token", "list", "--master", c.Address).Expect(0, "new-only")
	must.Equal(t, "the old cluster's token is listed", strings.Contains(listed.Stdout, "old-only"), false)
	var masters []harness.MasterStatus
	c.Kmaster("masters", "list", "--master", c.Address, "-o", "json").Expect(0).Decode(&masters)
	must.Equal(t, "the restored cluster's masters", len(masters), 1)
}

func TestABadBackupIsRefusedAndLeavesNothing(t *testing.T) {
	c, _ := fleet(t, greeting, "w1")
	c.Write("states/large", strings.Repeat("plain text ", 30_000))
	c.Kmaster("apply").Expect(0)
	key := backupKey(t, c)
	c.Kmaster("backup", "b.age", "--recipient", key.Recipient().String()).Expect(0)
	whole := c.Read("b.age")
	must.Equal(t, "the backup is readable", strings.Contains(whole, "plain text") || strings.Contains(whole, "kmaster-seal"), false)
	opened, err := age.Decrypt(strings.NewReader(whole), key)
	must.Equal(t, "decrypting", err, nil)
	archive, err := io.ReadAll(opened)
	must.Equal(t, "decrypting", err, nil)
	encrypt := func(content []byte) string {
		var file bytes.Buffer
		w, err := age.Encrypt(&file, key.Recipient())
		must.Equal(t, "encrypting", err, nil)
		_, err = w.Write(content)
		must.Equal(t, "encrypting", errors.Join(err, w.Close()), nil)
		return file.String()
	}
	altered := []byte(whole)
	altered[len(altered)/2] ^= 1
	for _, bad := range []struct{ file, want string }{
		{"", "not a kmaster backup"},
		{whole[:100], "cut short or altered"},
		{whole[:len(whole)/2], "cut short or altered"},
		{whole[:len(whole)-1], "cut short or altered"},
		{whole + "x", "cut short or altered"},
		{string(altered), "cut short or altered"},
		{encrypt([]byte("something else")), "not a kmaster backup"},
		{encrypt(bytes.Replace(archive, []byte("backup 1"), []byte("backup 2"), 1)), "upgrade kmaster"},
		{encrypt(bytes.Replace(archive, []byte("plain"), []byte("PLAIN"), 1)), "does not have the hash"},
		{encrypt(archive[:len(archive)-2048]), "cut short"},
	} {
		must.Equal(t, "writing", os.WriteFile(c.Path("bad.age"), []byte(bad.file), 0o600), nil)
		c.Kmaster("restore", "bad.age", "--data-dir", "new/master", "--identity", "key").Expect(1, bad.want)
		must.Equal(t, "something is left after "+bad.want, c.Exists("new"), false)
	}
	c.Kmaster("restore", "b.age", "--data-dir", "master", "--identity", "key").Expect(1, "is not empty")
	backupKey(t, c)
	c.Kmaster("restore", "b.age", "--data-dir", "new", "--identity", "key").Expect(1, "key is wrong")

	backup := func(args ...string) harness.Result {
		return c.Kmaster(append([]string{"backup", "--recipient", key.Recipient().String()}, args...)...)
	}
	backup("own.age", "--recipient", c.Kmaster("secret", "key").Expect(0).Line()).Expect(1, "nobody could restore it")
	c.Write("utf16", "\xff\xfep\x00w\x00")
	c.Kmaster("backup", "b.age", "--passphrase-file", "utf16").Expect(1, "not text in UTF-8")
	backup("top.sls.yaml").Expect(1, "is not a backup")
	packs, _ := filepath.Glob(c.Path("master/results/[0-9a-f]*")) // the pattern is good
	must.Equal(t, "damaging a pack", os.WriteFile(packs[0], []byte("rot"), 0o600), nil)
	backup("b.age").Expect(1, "--allow-missing")
	must.Equal(t, "the earlier backup is kept", c.Read("b.age") == whole, true)
	backup("b.age", "--allow-missing").Expect(0, "lacks 1 file")
}

func TestAPassphraseIsTheSameFromTheTerminalAndFromAFile(t *testing.T) {
	c, _ := fleet(t, greeting)
	c.Kmaster("backup", "b.age").Expect(1, "KMASTER_PASSPHRASE")
	typing := c.StartOnTerminal("kmaster", "backup", "b.age")
	for _, question := range []string{"Passphrase:", "Once more:"} {
		typing.Await(question)
		typing.Type("correct horse\n")
	}
	typing.Wait().Expect(0)
	c.Write("pass", "\ufeffcorrect horse\r\n")
	c.Kmaster("restore", "b.age", "--data-dir", "new", "--passphrase-file", "pass", "-o", "json").Expect(0, `"cancelled": []`)
}
