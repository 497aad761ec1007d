package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"kmaster/internal/api/report"
	"kmaster/test/bench/internal/measure"
)

// idleSpell is one round of the master's keepalives.
const idleSpell = 15 * time.Second

// scale measures one large fleet.
func (b *bench) scale(c *cluster, minions int) error {
	forStart, err := c.restart()
	if err != nil {
		return err
	}
	empty, _, err := measure.Memory(c.master.cmd.Process.Pid)
	if err != nil {
		return err
	}
	enrolment, err := c.spend(func() error { return c.enrolHosted(minions, b.atOnce) })
	if err != nil {
		return err
	}
	b.cost(fmt.Sprintf("%d minions enrol from one address, %d at once", minions, min(minions, perHost, b.atOnce)), "%.1f s", enrolment.wall.Seconds())
	b.cost("CPU for an enrolment and the first connection", "%s", enrolment.perMinion(minions))
	if err := b.ping(c, minions); err != nil {
		return err
	}
	if err := b.idle(c, minions, empty); err != nil {
		return err
	}
	if err := b.smallApply(c, minions); err != nil {
		return err
	}
	if err := b.call(c, minions); err != nil {
		return err
	}
	_, peak, err := measure.Memory(c.master.cmd.Process.Pid)
	if err != nil {
		return err
	}
	b.target(fmt.Sprintf("Master's peak memory with %d minions, through all of that", minions), measure.MiB(peak), "under 1 GiB", peak < 1<<30)
	return b.reconnect(c, minions, forStart)
}

// ping takes turns with the bare broadcast.
func (b *bench) ping(c *cluster, minions int) error {
	bare, err := c.startBroadcaster(minions)
	if bare != nil {
		defer bare.server.Stop()
	}
	if err != nil {
		return err
	}
	var pings []spent
	var broadcasts []time.Duration
	stored, err := c.growth(func() error {
		for range b.runs {
			broadcast, bareErr := bare.broadcast()
			ping, err := c.job(outcome{status: report.NodeOK, states: 1}, "ping")
			if err := errors.Join(bareErr, err); err != nil {
				return err
			}
			pings, broadcasts = append(pings, ping), append(broadcasts, broadcast)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, p := range bare.hosts {
		p.stop(syscall.SIGKILL)
	}
	ping, floor := median(pings), measure.Median(broadcasts).Seconds()
	b.target(fmt.Sprintf("`kmaster ping`, %d minions", minions), fmt.Sprintf("%.2f s, %.1f times a bare broadcast's %.2f s", ping.wall.Seconds(), ping.wall.Seconds()/floor, floor),
		"within 3 times", ping.wall.Seconds() <= 3*floor)
	b.cost("CPU for a ping", "%s", ping.perMinion(minions))
	b.cost("Stored for a ping", "%s", stored.describe(b.runs, minions))
	return nil
}

func (b *bench) idle(c *cluster, minions int, empty int64) error {
	idle, err := c.spend(func() error { time.Sleep(idleSpell); return nil })
	resident, _, memoryErr := measure.Memory(c.master.cmd.Process.Pid)
	if err := errors.Join(err, memoryErr); err != nil {
		return err
	}
	b.cost("Master's CPU with the fleet idle", "%.1f%% of a core", 100*idle.master.Seconds()/idle.wall.Seconds())
	b.cost("Master's resident memory with the fleet idle", "%s, or %d KiB for each minion above the %s of an empty master",
		measure.MiB(resident), (resident-empty)>>10/int64(minions), measure.MiB(empty))
	return nil
}

// smallApply writes one file, so that the minions of a whole fleet can share one machine.
func (b *bench) smallApply(c *cluster, minions int) error {
	if err := os.MkdirAll(c.path("tree", "states"), 0o755); err != nil {
		return err
	}
	const state = "/name:\n  file.managed:\n    - contents: {{ grains['id'] }}\n"
	err := errors.Join(os.MkdirAll(c.path("tree", "pillar"), 0o755), os.WriteFile(c.path("tree", "pillar", "top.sls"), []byte("base:\n  '*': [site]\n"), 0o644),
		os.WriteFile(c.path("tree", "pillar", "site.sls"), []byte("password: !secret q8Zr4vTn2LxW\n"), 0o644), // which each answer to a call is masked for
		os.WriteFile(c.path("tree", "top.sls.yaml"), []byte("base:\n  '*': [name]\n"), 0o644),
		os.WriteFile(c.path("tree", "states", "name.sls"), []byte(state), 0o644))
	if err != nil {
		return err
	}
	apply, err := c.job(outcome{status: report.NodeChanged, states: 1}, "apply", "--tree", c.path("tree"))
	if err != nil {
		return err
	}
	for i := range minions {
		if got, err := os.ReadFile(c.path("roots", nodeID(i), "name")); string(got) != nodeID(i)+"\n" {
			return errors.Join(fmt.Errorf("%s has written %q", nodeID(i), got), err)
		}
	}
	b.target(fmt.Sprintf("`kmaster apply` of one new file, %d minions", minions), fmt.Sprintf("every result and file, in %.1f s", apply.wall.Seconds()), "every result", true)
	b.cost("CPU for that apply", "%s", apply.perMinion(minions))
	return nil
}

// reconnect restarts the master. Raft writes forStart entries for that even with no minion.
func (b *bench) reconnect(c *cluster, minions, forStart int) error {
	began := time.Now()
	entries, err := c.restart()
	took := time.Since(began)
	if err != nil {
		return err
	}
	used, cpuErr := cpu(c.master)
	snapshot, err := c.snapshotSize()
	_, pingErr := c.job(outcome{status: report.NodeOK, states: 1}, "ping")
	_, peak, memoryErr := measure.Memory(c.master.cmd.Process.Pid)
	if err := errors.Join(cpuErr, err, pingErr, memoryErr); err != nil {
		return err
	}
	b.target(fmt.Sprintf("%d minions after a master's restart", minions), fmt.Sprintf("back %.1f s after the stop, with %d Raft entries more than a restart with none", took.Seconds(), entries-forStart),
		"60 s, and no entry", took <= time.Minute && entries <= forStart)
	b.target("Master's peak memory as they return, and in a ping", measure.MiB(peak), "under 1 GiB", peak < 1<<30)
	b.cost("Master's CPU for a handshake and a hello, with its own start", "%.2f ms", each(used, minions))
	b.cost(fmt.Sprintf("Raft snapshot, with %d jobs", 3*b.runs+1), "%s, or %d bytes for each minion", measure.MiB(snapshot), snapshot/int64(minions))
	return nil
}

func (c *cluster) snapshotSize() (int64, error) {
	snapshots, err := filepath.Glob(c.path("master", "raft", "snapshots", "*", "state.bin"))
	if len(snapshots) == 0 {
		return 0, errors.Join(errors.New("the master has left no snapshot"), err)
	}
	var largest int64 // the state has only grown
	for _, path := range snapshots {
		size, err := bytesUnder(path)
		if err != nil {
			return 0, err
		}
		largest = max(largest, size)
	}
	return largest, nil
}

func bytesUnder(path string) (total int64, err error) {
	err = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
		return err
	})
	return total, err
}
