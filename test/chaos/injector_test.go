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

// injector carries out a schedule.
type injector struct {
	*cluster
	load *workload

	mu        sync.Mutex
	log       []string
	counts    map[string]int
	failovers map[string][]time.Duration // from the loss of a leader to the next accepted job, by kind of fault
}

func (n *injector) run(rounds []round) {
	var running sync.WaitGroup
	defer running.Wait()
	fleet := slices.Concat(n.live, n.staged)
	for _, r := range rounds {
		leader := n.awaitLeader()
		followers := n.mastersBut(leader)
		first, half := r.masters.follower%len(followers), len(followers)/2
		followers = slices.Concat(followers[first:], followers[:first])
		parts := faultTargets{network: n.network, fleet: names(fleet...), leader: leader.daemon, minority: followers[:half], rest: followers[half:]}
		running.Go(func() { n.injectIntoMinions(r.minions, parts, fleet) })
		n.injectIntoMasters(r.masters, parts)
	}
}

// injectIntoMasters keeps up a fault that leaves a quorum until a job has been accepted in spite of it.
func (n *injector) injectIntoMasters(f fault, parts faultTargets) {
	n.wait(f.delay)
	began := time.Now()
	defer n.inject(f, parts, fmt.Sprintf("leader %s, minority %s", parts.leader.name, names(parts.minority...)))()
	if f.impact != losesQuorum {
		n.load.probe()
		took := time.Since(began)
		n.note("a job is accepted, after %s", took.Round(time.Millisecond))
		if f.impact == losesLeader {
			n.mu.Lock()
			n.failovers[f.name] = append(n.failovers[f.name], took)
			n.mu.Unlock()
		}
	}
	n.wait(f.length - time.Since(began))
}

func (n *injector) injectIntoMinions(f fault, parts faultTargets, fleet []*daemon) {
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
func (n *injector) wait(duration time.Duration) { _ = wait.Sleep(n.ctx, duration) }

func (n *injector) inject(f fault, parts faultTargets, who string) (heal func()) {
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

func (n *injector) note(format string, args ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.log = append(n.log, fmt.Sprintf("%s %7.3f s  ", time.Now().Format(clock), n.now().Seconds())+fmt.Sprintf(format, args...))
	if err := os.WriteFile(n.path("logs", "faults.log"), []byte(strings.Join(n.log, "\n")+"\n"), 0o600); err != nil {
		n.fail("%v", err)
	}
}
