package e2e

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

// noise returns bytes that neither compress nor repeat.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func wantCopy(t *testing.T, c *harness.Cluster, name, content string) {
	t.Helper()
	must.Equal(t, "the mode of "+name, must.Get(os.Stat(c.Path(name))).Mode(), 0o600)
	must.Equal(t, name+" is as it was sent", c.Read(name) == content, true)
}

func TestACopyGoesBothWaysThroughAnyMaster(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	minion := c.StartMinion("a", "--token", c.Token(), "--root", c.Path("a"))
	minion.Await(connected)
	content := noise(80<<20 + 1) // at a node's byte rate the fetch would outlast its time limit
	sum := sha256.Sum256([]byte(content))
	c.Write("big", content)
	for _, m := range c.Masters {
		c.Kmaster("copy", "big", "a:/", "--force", "--master", m.Address).Expect(0, "a: done", "80.0 MiB", hex.EncodeToString(sum[:]))
		wantCopy(t, c, "a/big", content)
		c.Kmaster("copy", "a:/big", "back", "--force", "--master", m.Address, "--timeout", "40s", "-o", "json").Expect(0, `"sha256": "`+hex.EncodeToString(sum[:]))
		wantCopy(t, c, "back", content)
	}
	for _, m := range c.Masters {
		must.Succeed(t, filepath.WalkDir(c.Path(m.Dir), func(name string, _ fs.DirEntry, _ error) error {
			stored, _ := os.ReadFile(name) // folders, and files that have just been renamed
			for _, trace := range []string{content[:64], string(sum[:]), hex.EncodeToString(sum[:])} {
				must.Equal(t, name+" has a trace of the file", strings.Contains(string(stored), trace), false)
			}
			return nil
		}))
	}
	c.Kmaster("audit").Expect(0, "to /big", "from /big")
	c.Kmaster("jobs", "list").Expect(0, "copy from /big")
}

func TestACopyReachesMoreNodesThanItServesAtOnce(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	ids := strings.Split("abcdefghij", "")
	for _, id := range ids {
		c.StartMinion(id, "--token", c.Token(), "--root", c.Path(id)).Await(connected)
	}
	content := noise(1 << 20)
	c.Write("file", content)
	c.Write("j/file", "kept")
	c.Kmaster("copy", "--target", "*", "file", "/file").Expect(1, "9 done, 1 failed", "/file exists: pass --force")
	for _, id := range ids[:9] {
		wantCopy(t, c, id+"/file", content)
	}
	must.Equal(t, "the file that existed", c.Read("j/file"), "kept")
}

func TestAWrongCopyWritesNothing(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.StartMinion("a", "--token", c.Token("--role", "web"), "--root", c.Path("a")).Await(connected)
	c.Write("a/etc/key", "secret")
	c.Write("outside", "not the node's")
	must.Succeed(t, os.Symlink(c.Path("outside"), c.Path("a/link")), syscall.Mkfifo(c.Path("a/fifo"), 0o600))
	for line, want := range map[string]string{
		"a:/etc/key outside":            "outside exists: pass --force",
		"a:/none new":                   "no such file",
		"a:/link new":                   "no such file", // a link stays below --root
		"a:/etc new":                    "/etc is not a regular file",
		"a:/fifo new":                   "/fifo is not a regular file",
		"a:/etc/key new --max-gib 0":    "past the limit of 0 B",
		"a:etc/key new":                 "must be absolute",
		"b:/etc/key new":                "b",
		"*:/etc/key new":                "not a node's ID",
		"a:/etc/key a:/new":             "both files are on nodes",
		"outside new":                   "neither file is on a node",
		"--target a a:/etc/key new":     "--target takes the place of NODE",
		"outside a:/none/new":           "the folder /none does not exist",
		"outside a:/etc --force":        "etc exists and is not a regular file",
		"outside a:/link --force":       "link exists and is not a regular file",
		"a/fifo a:/new":                 "a/fifo is not a regular file",
		"/proc/self/status a:/new":      "has no fixed size",
		"a:/etc/key none/new":           "no such file",
		"outside a:/new --max-gib 1":    "--max-gib is for fetching",
		"a:/etc/key new --timeout -1ns": "--timeout",
	} {
		c.Kmaster(append([]string{"copy"}, strings.Fields(line)...)...).Expect(1, want)
	}
	c.Kmaster("users", "add", "viewer", "--role", "viewer").Expect(0)
	c.Kmaster("users", "add", "limited", "--role", "operator", "--target", "role:web").Expect(0)
	as(c, "viewer", "copy", "a:/etc/key", "new").Expect(1, "needs the role operator")
	as(c, "limited", "copy", "a:/etc/key", "new").Expect(1, "copy no file")
	must.Equal(t, "a file was written", c.Exists("new") || c.Exists("a/new"), false)
	must.Equal(t, "the file that existed", c.Read("outside"), "not the node's")

	c.Kmaster("copy", "a:/etc/key", ".").Expect(0)
	wantCopy(t, c, "key", "secret")
}

func TestABrokenCopyLeavesNoFile(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	minion := c.StartMinion("a", "--token", c.Token(), "--root", c.Path("a"))
	minion.Await(connected)
	c.Write("a/huge", "")
	must.Succeed(t, os.Truncate(c.Path("a/huge"), 1<<30), os.Mkdir(c.Path("a/in"), 0o700), os.Mkdir(c.Path("in"), 0o700))
	// writing waits until a process has some of the file.
	writing := func(p *harness.Process) {
		must.Eventually(t, "the transfer begins", func() bool { return p.BytesWritten() > 8<<20 })
	}

	put := c.Start("kmaster", "copy", "a/huge", "a:/in/")
	writing(minion)
	put.Kill()
	minion.Await(`msg="job ended"`)
	c.Kmaster("jobs", "list").Expect(0, "copy to /in/huge")

	fetch := c.Start("kmaster", "copy", "a:/huge", "in")
	writing(fetch)
	c.Master.Kill()
	c.StartMaster()
	fetch.Wait().Expect(1, "the transfer broke off")
	for _, folder := range []string{"in", "a/in"} {
		must.Equal(t, "the files in "+folder, len(must.Get(os.ReadDir(c.Path(folder)))), 0)
	}
}
