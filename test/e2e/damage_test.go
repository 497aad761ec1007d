package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"kmaster/internal/api/blob"
	"kmaster/test/harness"
	"kmaster/test/must"
)

func blobsOf(t *testing.T, c *harness.Cluster, m *harness.Master) []string {
	t.Helper()
	paths, err := filepath.Glob(c.Path(m.Dir + "/blobs/[0-9a-f]*"))
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// spoilBlobs cuts, alters, empties and removes blobs in turn, among those that choose picks by their content.
func spoilBlobs(t *testing.T, paths []string, round int, choose func([]byte) bool) {
	t.Helper()
	for i, path := range paths {
		data, err := os.ReadFile(path)
		if err == nil && choose(data) {
			switch (i + round) % 4 {
			case 0:
				err = os.Truncate(path, int64(len(data)/2))
			case 1:
				err = os.WriteFile(path, bytes.Repeat([]byte("?"), len(data)), 0o600)
			case 2:
				err = os.Truncate(path, 0)
			case 3:
				err = os.Remove(path)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestAllDamagedBlobsHealInTheNextApply(t *testing.T) {
	t.Parallel()
	for _, masters := range []int{1, 3} {
		t.Run(fmt.Sprint(masters, " masters"), func(t *testing.T) {
			t.Parallel()
			c := harness.NewClusterOf(t, masters)
			c.Write("top.sls.yaml", "base: {'*': [site]}")
			c.Write("pillar/top.sls", "base: {'*': [site]}")
			c.Write("pillar/site.sls", "greeting: hello")
			c.Write("states/site.sls", c.Path("out")+"/{{ grains.id }}/{{ pillar.greeting }}: {file.recurse: [source: salt://files]}")
			for i := range 8 {
				c.Write(fmt.Sprint("states/files/", i), fmt.Sprint("content ", i))
			}
			c.Join("first")
			c.Kmaster("apply").Expect(0)
			count := 0
			for _, m := range c.Masters {
				count = max(count, len(blobsOf(t, c, m)))
			}
			for round, choose := range []func([]byte) bool{
				func(data []byte) bool { return bytes.HasPrefix(data, []byte("content")) },
				func([]byte) bool { return true },
				func([]byte) bool { return true },
			} {
				must.Eventually(t, "every master has every blob", func() bool {
					c.Kmaster("apply", "--target", "first").Expect(0)
					for _, m := range c.Masters {
						if len(blobsOf(t, c, m)) < count {
							c.Kmaster("apply", "--target", "first", "--master", m.Address).Expect(0)
							return false
						}
					}
					return true
				})
				for _, m := range c.Masters {
					spoilBlobs(t, blobsOf(t, c, m), round, choose)
				}
				id := fmt.Sprint("new", round) // with nothing in its cache
				c.Join(id)
				c.Kmaster("apply", "--target", id).Expect(0)
				must.Equal(t, "a file", c.Read("out/"+id+"/hello/7"), "content 7")
			}
			if masters == 1 {
				must.Equal(t, "a stored file", c.Read("master/blobs/"+blob.Sum([]byte("content 3"))), "content 3")
			}
		})
	}
}

func TestADamagedRaftLogIsNamedAndCanBeGivenUp(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Join("w")
	c.Master.Signal(syscall.SIGTERM)
	c.Master.Wait().Expect(0)
	recoverMaster := []string{"masters", "recover", "--data-dir", c.Path("master")}
	c.Kmaster(append(recoverMaster, "--from-snapshot")...).Expect(1, "is not damaged")

	if err := os.Truncate(c.Path("master/raft/raft.db"), 10_000); err != nil {
		t.Fatal(err)
	}
	c.Masters[0].Launch().Wait().Expect(1, "raft.db is damaged: it is cut short", "kmaster restore", "--from-snapshot")
	c.Kmaster(recoverMaster...).Expect(1, "raft.db is damaged")
	c.Kmaster(append(recoverMaster, "--from-snapshot")...).Expect(0, "Went back to the snapshot", "raft.damaged-")
	c.StartMaster()
	c.AwaitOnline("w", true)
	c.Kmaster("ping").Expect(0)

	c.Master.Kill()
	if err := os.RemoveAll(c.Path("master/raft")); err != nil {
		t.Fatal(err)
	}
	c.Masters[0].Launch().Wait().Expect(1, "raft.db is damaged: the file is missing")
}
