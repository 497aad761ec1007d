package fleet

import (
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/server"
	"kmaster/server/retention"
	"kmaster/test/must"
)

// forgetful keeps little, and for ten intervals at least.
func forgetful(jobs int, interval time.Duration) func(*server.Config) {
	return func(config *server.Config) {
		config.Keep = retention.Settings{Jobs: jobs, Revisions: 2, Interval: interval}
	}
}

func (c *cluster) stored(folder string) int {
	return len(must.Get(filepath.Glob(filepath.Join(c.config.DataDir, folder, "[0-9a-f]*"))))
}

func (c *cluster) hasBlob(text string) bool {
	return contents(filepath.Join(c.config.DataDir, "blobs", blob.Sum([]byte(text)))) == text
}

func TestPruningDeletesTheFilesOfOldJobsAndRevisions(t *testing.T) {
	t.Parallel()
	c := newCluster(t, forgetful(1, 150*time.Millisecond))
	w := c.staged("w")
	var last outcome
	for _, text := range []string{"one", "two", "three", "four"} {
		last = c.apply(motd(text))
	}
	crashed := filepath.Join(c.config.DataDir, "raft/snapshots/1-2-3.tmp")
	must.Succeed(t, os.Mkdir(crashed, 0o700))
	must.Succeed(t, os.Chtimes(crashed, time.Time{}, time.Now().Add(-2*time.Hour)))
	must.Eventually(t, "the old files are gone", func() bool { return !c.hasBlob("one") && !c.hasBlob("two") && c.stored("results") == 1 })

	if _, err := os.Stat(crashed); err == nil || !c.hasBlob("three") || len(must.Get(c.Revisions(c.ctx))) != 2 || len(must.Get(c.Jobs(c.ctx, 0))) != 1 {
		t.Errorf("the wrong things are left: %+v", must.Get(c.Revisions(c.ctx)))
	}
	if states := c.show(last.ID).nodes["w"].States; len(states) != 1 {
		t.Errorf("the job that is kept has the states %v", states)
	}
	c.apply(motd("one")).want(t, statuses{"w": report.NodeChanged})
	if w.file("etc/motd") != "one" {
		t.Error("a pruned tree was not applied again")
	}
}

func TestAResultForAPrunedJobDoesNotHoldUpItsNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t, forgetful(1, 100*time.Millisecond))
	w, g := c.newNode("w").start(), newGate(t)
	c.staged("other")
	id := c.submit(client.Spec{Kind: client.Exec, Target: "w", Argv: []string{"sh", "-c", "echo ran >>" + g.log + "; exec sleep 60"}, Wait: must.Patience})
	must.Eventually(t, "the command runs", func() bool { return contents(g.log) != "" })
	kept := filepath.Join(w.DataDir, "outbox", id)
	record := contents(kept)
	w.stop()
	c.run(client.Spec{Kind: client.Ping, Target: "other", Wait: must.Patience})
	must.Eventually(t, "the job is pruned", func() bool { return len(must.Get(c.Jobs(c.ctx, 0))) == 1 })

	must.Succeed(t, os.WriteFile(kept, []byte(record), 0o600)) // as if it had died before it could report
	w.start()
	c.run(shell("true")).want(t, statuses{"w": report.NodeChanged, "other": report.NodeOK})
	if contents(kept) != "" || contents(g.log) != "ran\n" {
		t.Error("the result is still kept, or the job ran again")
	}
}

// usage is what must not grow with the number of jobs.
type usage struct{ heap, disk, goroutines int }

func (c *cluster) usage() (f usage) {
	_ = filepath.WalkDir(c.config.DataDir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				f.disk += int(info.Size())
			}
		}
		return nil // files come and go
	})
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&memory)
	f.heap, f.goroutines = int(memory.HeapAlloc), runtime.NumGoroutine()
	return f
}

// It is not parallel, since it measures the process.
func TestThousandsOfJobsLeaveTheMasterNoLarger(t *testing.T) {
	const kept, round, submitters = 20, 700, 50
	c := newCluster(t, forgetful(kept, 100*time.Millisecond), func(config *server.Config) { config.Log = slog.New(slog.DiscardHandler) })
	c.ctx = t.Context() // a loaded machine may need longer than other tests get
	for i := range 4 {
		if n := c.staged(fmt.Sprint("w", i)); i%2 == 0 {
			n.stop()
		}
	}
	run := func() usage {
		var submitting sync.WaitGroup
		for range submitters {
			submitting.Go(func() {
				for range round / submitters {
					c.run(client.Spec{Kind: client.Ping})
				}
			})
		}
		submitting.Wait()
		must.Eventually(t, "the jobs are pruned and their files gone", func() bool {
			return len(must.Get(c.Jobs(c.ctx, 2*kept))) == kept && c.stored("results") <= 2*kept
		})
		return c.usage()
	}
	before := run()
	run()
	after := run()
	t.Logf("after %d jobs %+v, after %d %+v", round, before, 3*round, after)
	// A job that stayed would take 2 KiB of heap. Its ID and its audit entry do stay, up to limits of their own.
	if after.heap-before.heap > 2*round*1000 || after.goroutines > before.goroutines+10 || after.disk > 16<<20 {
		t.Error("the master grows")
	}
}
