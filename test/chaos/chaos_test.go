//go:build chaos

package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"kmaster/internal/api/report"
)

func setting(t *testing.T, name, fallback string) uint64 {
	number, err := strconv.ParseUint(cmp.Or(os.Getenv(name), fallback), 10, 31)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return number
}

func TestFaultsLoseNothing(t *testing.T) {
	t.Parallel()
	seed, count := setting(t, "CHAOS_SEED", "1"), setting(t, "CHAOS_FAULTS", "20")
	size := setting(t, "CHAOS_MASTERS", "3")
	if size != 3 && size != 5 {
		t.Fatal("CHAOS_MASTERS must be 3 or 5")
	}
	t.Logf("CHAOS_SEED=%d CHAOS_FAULTS=%d CHAOS_MASTERS=%d", seed, count, size)
	var running sync.WaitGroup
	c := newCluster(t, int(size))
	running.Go(func() { c.endure(seed, int(count)) })
	running.Wait()
}

func (c *cluster) endure(seed uint64, count int) {
	t := c.t
	c.start()
	w := &workload{cluster: c}
	n := &injector{cluster: c, load: w, counts: map[string]int{}, failovers: map[string][]time.Duration{}}
	w.startTriggers()
	stopUsers := w.start(seed)
	defer func() {
		c.abort()
		stopUsers()
		w.watchers.Wait()
		if t.Failed() {
			t.Logf("the faults of CHAOS_SEED=%d CHAOS_FAULTS=%d:\n%s", seed, count, strings.Join(n.log, "\n"))
		}
		w.saveHistory()
	}()

	n.run(schedule(seed, count))
	stopUsers()
	c.awaitLeader()
	c.awaitMinions()
	w.endTriggers()
	w.awaitEnds()
	n.note("every job has ended")
	w.applyEveryRevision()
	each(c.daemons[c.size:], (*daemon).stop)
	w.gatherReports()
	w.countRuns()
	each(c.daemons[:c.size], (*daemon).stop)

	for _, problem := range w.audit() {
		t.Error(problem)
	}
	t.Logf("after %s:\n%s%s", c.now().Round(time.Second), n.summary(), w.summary())
}

func (w *workload) audit() []string {
	problems := checkHistory(w.operations)
	for _, j := range w.jobs {
		problems = append(problems, j.audit()...)
	}
	var revisions []string
	for _, r := range w.revisions {
		revisions = append(revisions, r.id)
	}
	first := w.masters[0].replica()
	for _, m := range w.masters {
		problems = append(problems, m.replica().audit(first, revisions)...)
	}
	problems = append(problems, w.auditWorkflowsOf(first)...)
	// An idle cluster would pass all the rest.
	_, results, calls := w.countOutcomes()
	if len(revisions) == 0 || results[report.NodeChanged] == 0 || calls["set acknowledged"] == 0 || calls["get"] == 0 || calls["show"] == 0 {
		problems = append(problems, "some kind of work never succeeded")
	}
	return problems
}

func (w *workload) saveHistory() {
	slices.SortFunc(w.operations, func(a, b operation) int { return cmp.Compare(a.call, b.call) })
	var text strings.Builder
	for _, o := range w.operations {
		fmt.Fprintln(&text, o)
	}
	if err := os.WriteFile(w.path("logs", "history.log"), []byte(text.String()), 0o600); err != nil {
		w.t.Error(err)
	}
}

func (w *workload) countOutcomes() (jobs map[writeOutcome]int, results map[report.NodeStatus]int, calls map[string]int) {
	jobs, results, calls = map[writeOutcome]int{}, map[report.NodeStatus]int{}, map[string]int{}
	for _, j := range w.jobs {
		jobs[j.outcome]++
		for _, o := range j.final().nodes {
			results[o.status]++
		}
	}
	for _, o := range w.operations {
		calls[strings.TrimSpace(string(o.verb)+" "+string(o.outcome))]++
	}
	return jobs, results, calls
}

func (w *workload) summary() string {
	jobs, results, calls := w.countOutcomes()
	return w.workflowSummary + fmt.Sprintf("jobs: %s\nresults: %s\nrevisions: %d\noperations: %s", counted(jobs), counted(results), len(w.revisions), counted(calls))
}

func counted[Name ~string](counts map[Name]int) string {
	total, parts := 0, []string{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		total, parts = total+counts[name], append(parts, fmt.Sprintf("%s %d", name, counts[name]))
	}
	return fmt.Sprintf("%d (%s)", total, strings.Join(parts, ", "))
}

func (n *injector) summary() string {
	text := "faults: " + counted(n.counts) + "\n"
	var all []time.Duration
	for _, name := range slices.Sorted(maps.Keys(n.failovers)) {
		text += fmt.Sprintf("  %s, until a job is accepted: %s\n", name, spread(n.failovers[name]))
		all = append(all, n.failovers[name]...)
	}
	if len(all) > 0 {
		text += "from a leader's loss to the next accepted job: " + spread(all) + "\n"
	}
	return text
}

func spread(times []time.Duration) string {
	slices.Sort(times)
	return fmt.Sprintf("median %.2f s, worst %.2f s, of %d", times[len(times)/2].Seconds(), times[len(times)-1].Seconds(), len(times))
}
