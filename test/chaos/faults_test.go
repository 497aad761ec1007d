//go:build chaos

package chaos

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"time"
)

// faultTargets are the daemons that a fault may hit.
type faultTargets struct {
	network        *network
	leader         *daemon
	minority, rest []*daemon // the followers: as many as the cluster can do without, and the others
	minions        []*daemon // the victims
	fleet          []string
	silent         bool // cuts drop packets, and do not reset connections
}

func (c faultTargets) masters() []string   { return append(c.followers(), c.leader.name) }
func (c faultTargets) followers() []string { return names(slices.Concat(c.minority, c.rest)...) }

func (c faultTargets) leaderAnd(followers ...[]*daemon) []*daemon {
	return append(slices.Concat(followers...), c.leader)
}

func (c faultTargets) partition(these, those []string) func() {
	return c.network.sever(between(these, those, c.silent))
}

type impact int

const (
	harmless impact = iota
	losesLeader
	losesQuorum
)

type kind struct {
	name   string
	impact impact
	inject func(faultTargets) (heal func())
}

var masterFaults = []kind{
	{"kill the leader", losesLeader, func(c faultTargets) func() { return kill(c.leader) }},
	{"stop the leader", losesLeader, func(c faultTargets) func() { return stop(c.leader) }},
	{"pause the leader", losesLeader, func(c faultTargets) func() { return pause(c.leader) }},
	{"cut the leader from its followers", losesLeader, func(c faultTargets) func() { return c.partition(names(c.leader), c.followers()) }},
	{"cut the leader from everyone", losesLeader, func(c faultTargets) func() {
		return c.partition(names(c.leader), slices.Concat(c.followers(), c.fleet, []string{clients}))
	}},
	{"cut the leader's way out", losesLeader, func(c faultTargets) func() { return c.network.sever(oneWay(names(c.leader), c.followers(), c.silent)) }},
	{"cut the leader's way in", harmless, func(c faultTargets) func() { return c.network.sever(oneWay(c.followers(), names(c.leader), c.silent)) }},
	{"cut the leader from a minority", harmless, func(c faultTargets) func() { return c.partition(names(c.leader), names(c.minority...)) }},
	{"kill a minority", harmless, func(c faultTargets) func() { return kill(c.minority...) }},
	{"stop a minority", harmless, func(c faultTargets) func() { return stop(c.minority...) }},
	{"pause a minority", harmless, func(c faultTargets) func() { return pause(c.minority...) }},
	{"cut off a minority", harmless, func(c faultTargets) func() { return c.partition(names(c.minority...), names(c.leaderAnd(c.rest)...)) }},
	{"kill a majority", losesQuorum, func(c faultTargets) func() { return kill(c.leaderAnd(c.minority)...) }},
	{"kill all masters", losesQuorum, func(c faultTargets) func() { return kill(c.leaderAnd(c.minority, c.rest)...) }},
	{"pause all followers", losesQuorum, func(c faultTargets) func() { return pause(slices.Concat(c.minority, c.rest)...) }},
	{"cut all masters apart", losesQuorum, func(c faultTargets) func() { return c.partition(c.masters(), c.masters()) }},
}

var minionFaults = []kind{
	{"kill minions", harmless, func(c faultTargets) func() { return kill(c.minions...) }},
	{"stop minions", harmless, func(c faultTargets) func() { return stop(c.minions...) }},
	{"pause minions", harmless, func(c faultTargets) func() { return pause(c.minions...) }},
	{"cut minions from the masters", harmless, func(c faultTargets) func() { return c.partition(names(c.minions...), c.masters()) }},
	{"drop what minions send", harmless, func(c faultTargets) func() { return c.network.sever(oneWay(names(c.minions...), c.masters(), true)) }},
	{"drop what minions are sent", harmless, func(c faultTargets) func() { return c.network.sever(oneWay(c.masters(), names(c.minions...), true)) }},
}

func kill(daemons ...*daemon) func() {
	each(daemons, (*daemon).kill)
	return func() { each(daemons, (*daemon).start) }
}

func stop(daemons ...*daemon) func() {
	each(daemons, (*daemon).stop)
	return func() { each(daemons, (*daemon).start) }
}

func pause(daemons ...*daemon) func() {
	each(daemons, func(d *daemon) { d.signal(syscall.SIGSTOP) })
	return func() { each(daemons, func(d *daemon) { d.signal(syscall.SIGCONT) }) }
}

// fault is an entry of the schedule. Which master it hits depends on who leads by then.
type fault struct {
	kind
	delay, length time.Duration
	silent        bool
	follower      int // where the minority begins
	minions       []int
}

// round is a fault of the masters, and one of minions that begins near it and may outlast several rounds.
type round struct{ masters, minions fault }

// schedule draws at least count faults. It repeats no kind or minion before all have been drawn, so that a short run has variety.
func schedule(seed uint64, count int) (rounds []round) {
	random := rand.New(rand.NewPCG(seed, 0))
	masterKind, minionKind, minion := shuffledIndexes(random, len(masterFaults)), shuffledIndexes(random, len(minionFaults)), shuffledIndexes(random, liveCount+stagedCount)
	draw := func(k kind, latest, longest time.Duration) fault {
		return fault{
			kind: k, delay: time.Duration(random.Int64N(int64(latest))), length: time.Duration(random.Int64N(int64(longest))),
			silent: random.IntN(3) > 0, follower: random.IntN(4),
		}
	}
	for 2*len(rounds) < count {
		r := round{draw(masterFaults[masterKind()], 2*time.Second, 6*time.Second), draw(minionFaults[minionKind()], 4*time.Second, 15*time.Second)}
		if len(rounds) == 0 {
			r.masters.kind = masterFaults[0] // no run goes without the commonest
		}
		for range 1 + random.IntN(3) {
			r.minions.minions = append(r.minions.minions, minion())
		}
		slices.Sort(r.minions.minions)
		r.minions.minions = slices.Compact(r.minions.minions)
		rounds = append(rounds, r)
	}
	return rounds
}

func shuffledIndexes(random *rand.Rand, size int) func() int {
	var left []int
	return func() (index int) {
		if len(left) == 0 {
			left = random.Perm(size)
		}
		index, left = left[0], left[1:]
		return index
	}
}
