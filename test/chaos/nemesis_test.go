//go:build chaos

package chaos

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"kmaster/internal/base/wait"
)

const clock = "15:04:05.000"

// nemesis carries out a schedule.
type nemesis struct {
	*cluster
	load *workload

	mu        sync.Mutex
	diary     []string
	counts    map[string]int
	failovers map[string][]time.Duration // from the loss of a leader to the next accepted job, by kind of fault
}

func (n *nemesis) run(rounds []round) {
	var running sync.WaitGroup
	defer running.Wait()
	fleet := slices.Concat(n.live, n.staged)
	for _, r := range rounds {
		leader := n.awaitLeader()
		followers := n.mastersBut(leader)
		first, half := r.masters.follower%len(followers), len(followers)/2
		followers = slices.Concat(followers[first:], followers[:first])
		parts := cast{network: n.network, fleet: names(fleet...), leader: leader.daemon, minority: followers[:half], rest: followers[half:]}
		running.Go(func() { n.strikeMinions(r.minions, parts, fleet) })
		n.strikeMasters(r.masters, parts)
	}
}

// strikeMasters keeps up a fault that leaves a quorum until a job has been accepted in spite of it.
func (n *nemesis) strikeMasters(f fault, parts cast) {
	n.wait(f.delay)
	began := time.Now()
	defer n.inject(f, parts, fmt.Sprintf("leader %s, minority %s", parts.leader.name, names(parts.minority...)))()
	if f.harm != losesQuorum {
		n.load.probe()
		took := time.Since(began)
		n.note("a job is accepted, after %s", took.Round(time.Millisecond))
		if f.harm == losesLeader {
			n.mu.Lock()
			n.failovers[f.name] = append(n.failovers[f.name], took)
			n.mu.Unlock()
		}
	}
	n.wait(f.length - time.Since(began))
}

func (n *nemesis) strikeMinions(f fault, parts cast, fleet []*daemon) {
	n.wait(f.delay)
	for _, i := range f.minions {
		fleet[i].faulty.Lock()
		defer fleet[i].faulty.Unlock()
		parts.minions = append(parts.minions, fleet[i])
	}
	defer n.inject(f, parts, strings.Join(names(parts.minions...), " "))()
	n.wait(f.length)
}

// wait ends early with the test, so that each fault is healed at once.
func (n *nemesis) wait(duration time.Duration) { _ = wait.Sleep(n.ctx, duration) }

func (n *nemesis) inject(f fault, parts cast, who string) (heal func()) {
	parts.silent = f.silent
	if strings.HasPrefix(f.name, "cut") {
		who += map[bool]string{true: ", dropping", false: ", resetting"}[f.silent]
	}
	n.note("%s (%s)", f.name, who)
	n.mu.Lock()
	n.counts[f.name]++
	n.mu.Unlock()
	undo := f.inject(parts)
	return func() {
		undo()
		n.note("healed: %s", f.name)
	}
}

func (n *nemesis) note(format string, args ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.diary = append(n.diary, fmt.Sprintf("%s %7.3f s  ", time.Now().Format(clock), n.now().Seconds())+fmt.Sprintf(format, args...))
	if err := os.WriteFile(n.path("logs", "faults.log"), []byte(strings.Join(n.diary, "\n")+"\n"), 0o600); err != nil {
		n.fail("%v", err)
	}
}
