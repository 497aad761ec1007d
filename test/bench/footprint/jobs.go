package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/salt/tree"
	"kmaster/test/bench/internal/measure"
)

const (
	keptJobs = 100
	samples  = 10
	// A batch is that many jobs at once: an apply of a new revision, and then applies of it, execs and pings.
	batch = 50
)

// sample is a cluster's use of the machine while no job is open. The minion is the first, which is online.
type sample struct {
	jobs                                  int
	heap, goroutines, files, raft         int64
	minionMemory, minionData, minionCache int64
}

func (b bench) manyJobs(ctx context.Context, jobs, minions int) (string, error) {
	var taken []sample
	online, began := minions/2, time.Now()
	err := b.withCluster(ctx, minions, []string{"--keep-jobs", strconv.Itoa(keptJobs), "--keep-grace", "2s"}, func(c *cluster) error {
		for _, minion := range c.minions[online:] {
			kill(minion)
		}
		if err := c.awaitOnline(ctx, online); err != nil {
			return err
		}
		for done := batch; len(taken) < samples; done += batch {
			if err := c.runBatch(ctx, strconv.Itoa(done), online); err != nil {
				return err
			}
			if done*samples >= jobs*(len(taken)+1) {
				s, err := c.sample(ctx, done)
				if err != nil {
					return err
				}
				taken = append(taken, s)
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	table := [][]string{{"Jobs", "Master's heap", "Goroutines", "Blobs and results", "Raft", "Minion's anonymous memory", "Its data", "Its cache"}}
	for _, s := range taken {
		table = append(table, []string{
			strconv.Itoa(s.jobs), kib(s.heap), fmt.Sprint(s.goroutines), kib(s.files), kib(s.raft), kib(s.minionMemory), kib(s.minionData), kib(s.minionCache),
		})
	}
	return fmt.Sprintf("%d jobs in %.0f s on %d nodes, %d of them offline, with --keep-jobs %d:\n\n%s\n%s",
		jobs, time.Since(began).Seconds(), minions, minions-online, keptJobs, measure.Table(table...), judgeGrowth(taken)), nil
}

func kib(bytes int64) string { return fmt.Sprintf("%d KiB", bytes>>10) }

// judgeGrowth takes the median slope between any two samples after the first three, so that one outlier decides nothing.
func judgeGrowth(taken []sample) string {
	table := [][]string{{"Growth for each job", "Figure", "Target", ""}}
	for _, m := range []struct {
		name string
		most float64
		of   func(sample) int64
	}{
		{"Master's heap, bytes", 64, func(s sample) int64 { return s.heap }},
		{"Goroutines", 0.001, func(s sample) int64 { return s.goroutines }},
		{"Blobs and results, bytes", 64, func(s sample) int64 { return s.files }},
		{"Raft, bytes", 64, func(s sample) int64 { return s.raft }},
		{"Minion's anonymous memory, bytes", 128, func(s sample) int64 { return s.minionMemory }},
		{"Minion's data, bytes", 1, func(s sample) int64 { return s.minionData }},
	} {
		var slopes []float64
		for i := 3; i < len(taken); i++ {
			for _, later := range taken[i+1:] {
				slopes = append(slopes, float64(m.of(later)-m.of(taken[i]))/float64(later.jobs-taken[i].jobs))
			}
		}
		slope := measure.Median(slopes)
		table = append(table, []string{m.name, fmt.Sprintf("%.3g", slope), fmt.Sprintf("flat: under %g", m.most), measure.Verdict(slope < m.most)})
	}
	return measure.Table(table...)
}

func (c *cluster) runBatch(ctx context.Context, text string, online int) error {
	if err := c.writeTree(map[string]string{"bench.sls": "/motd:\n  file.managed:\n    - source: salt://motd\n", "motd": text}); err != nil {
		return err
	}
	files, err := tree.Open(tree.Options{Dir: c.path("tree")})
	if err != nil {
		return err
	}
	revision, err := c.Upload(ctx, files, client.Git{})
	if err != nil {
		return err
	}
	apply, exec, ping := client.Spec{Kind: client.Apply, Revision: revision.ID}, client.Spec{Kind: client.Exec, Argv: []string{"true"}}, client.Spec{Kind: client.Ping}
	mix := []client.Spec{apply, exec, ping, ping, ping}
	errs := make([]error, batch)
	var running sync.WaitGroup
	for i := range errs {
		job, err := c.Submit(ctx, withoutWait(mix[i%len(mix)]))
		if err != nil {
			errs[i] = err
			break
		}
		running.Go(func() { errs[i] = c.follow(ctx, job, online) })
	}
	running.Wait()
	for i := range online {
		if got, err := os.ReadFile(c.path(nodeID(i), "root/motd")); err != nil || string(got) != text {
			errs = append(errs, err, fmt.Errorf("%s has %q, and should have %q", nodeID(i), got, text))
		}
	}
	return errors.Join(errs...)
}

func withoutWait(spec client.Spec) client.Spec {
	spec.Wait = time.Millisecond
	return spec
}

func (c *cluster) follow(ctx context.Context, job client.Job, online int) error {
	job, err := c.Follow(ctx, job, client.Observer{})
	if err != nil {
		return err
	}
	got := job.Counts
	if got[report.NodeOK]+got[report.NodeChanged] != online || got[report.NodeUnreachable] != len(c.minions)-online {
		return fmt.Errorf("the %s job %s ended with %v", job.Kind, job.ID, got)
	}
	return nil
}

// sample waits for pruning and then for two collections, which the garbage of scraping brings about.
// What is live follows from the heap's next goal, and the share by which that exceeds it.
func (c *cluster) sample(ctx context.Context, jobs int) (sample, error) {
	const kept, collections, goal, goroutines = "kmaster_jobs", "go_gc_duration_seconds_count", "go_memstats_next_gc_bytes", "go_goroutines"
	const percent = "go_gc_gogc_percent"
	time.Sleep(3 * time.Second) // the daemons give memory back after two
	var metrics figures
	if err := await(ctx, "the history is pruned", func() (_ bool, err error) {
		metrics, err = c.scrape(kept, collections, goal, goroutines, percent)
		return metrics[kept] <= keptJobs, err
	}); err != nil {
		return sample{}, err
	}
	for until := metrics[collections] + 2; metrics[collections] < until; {
		var err error
		if metrics, err = c.scrape(collections); err != nil {
			return sample{}, err
		}
	}
	minion, err := memoryOf(c.minions[0])
	use := func(dir ...string) int64 {
		bytes, failure := diskUse(c.path(dir...))
		err = errors.Join(err, failure)
		return bytes
	}
	raft, cache := use("master/raft"), use(nodeID(0), "data/blobs")
	s := sample{
		jobs: jobs, heap: int64(metrics[goal] / (1 + metrics[percent]/100)), goroutines: int64(metrics[goroutines]), files: use("master/blobs") + use("master/results"), raft: raft,
		minionMemory: minion.anonymous, minionData: use(nodeID(0), "data") - cache, minionCache: cache,
	}
	return s, err
}
