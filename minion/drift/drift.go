// Package drift keeps a node's desired state, notices when the node departs from it, and may bring it back.
//
// An event only says which states to look at. A dry run of those decides whether there is drift, so what the minion
// itself writes needs no special treatment: it is checked after the job, and found to be right.
package drift

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/durable"
	"kmaster/internal/base/wait"
	"kmaster/minion/system/systemd"
	pb "kmaster/proto/kmaster/v1"
)

const (
	// DefaultInterval is the time between full checks.
	DefaultInterval = 30 * time.Minute
	minInterval     = time.Second
	// fallbackInterval takes its place while events are being missed, or the last check failed.
	fallbackInterval = time.Minute
	// settleTime lets an editor finish saving.
	settleTime = 100 * time.Millisecond
)

// Config is what a monitor works with.
type Config struct {
	GrainsFile string // overrides the grains that reload_grains collects; may be ""

	Mode     string        // off, report or repair; empty is off
	Interval time.Duration // 0 is DefaultInterval
	DataDir  string
	Root     string
	Cache    *blob.Store
	Log      *slog.Logger
	Self     func() *systemd.Self
	Repaired func(context.Context) // called after a repair, while no apply can run
	Idle     func()                // called after a check; may be nil
}

// Check refuses settings that make no sense, and tidies the others.
func (c *Config) Check() error {
	c.Mode, c.Interval = cmp.Or(strings.ToLower(strings.TrimSpace(c.Mode)), wire.DriftOff), cmp.Or(c.Interval, DefaultInterval)
	if c.Mode != wire.DriftOff && c.Mode != wire.DriftReport && c.Mode != wire.DriftRepair {
		return fmt.Errorf("--drift must be off, report or repair, not %q", c.Mode)
	}
	if c.Interval < minInterval {
		return fmt.Errorf("--drift-interval must be at least %s", minInterval)
	}
	return nil
}

// Monitor watches one node. It is safe for concurrent use.
type Monitor struct {
	Config
	shelf shelf
	cues  *cues
	news  chan struct{}

	mu      sync.Mutex
	wanted  int                // how many jobs have, or wait for, the turn
	preempt context.CancelFunc // ends the check that has it
	report  *pb.DriftReport

	latest       *pb.LatestApply // what a master has said, until it is heeded
	awaitsMaster time.Time       // until when repair waits to hear from one

	turn     sync.Mutex // held by a check, a repair or a job; it guards the rest
	revision string
	index    index
	files    folderWatch
	units    unitWatch
	findings map[key]*finding
	fault    error // why the last check says nothing
	checked  time.Time
	nextFull time.Time
	fights   map[key]*fight
	repairs  []*pb.Repair
}

// Open reads what the node has kept. Nothing is watched until Run.
func Open(config Config) (*Monitor, error) {
	err := config.Check()
	if err == nil {
		config.Root, err = absolute(config.Root)
	}
	if err == nil {
		config.DataDir, err = absolute(config.DataDir)
	}
	if err != nil {
		return nil, err
	}
	m := &Monitor{Config: config, shelf: shelf{config.DataDir, config.Root}, cues: newCues(), news: make(chan struct{}, 1)}
	m.files, m.units = folderWatch{root: m.Root, cues: m.cues}, unitWatch{cues: m.cues}
	m.findings, m.fights, m.report = map[key]*finding{}, map[key]*fight{}, &pb.DriftReport{Mode: m.Mode}
	m.awaitsMaster = time.Now().Add(masterPatience)
	kept, err := m.shelf.open()
	if durable.IsNewer(err) {
		return nil, err
	}
	if m.Mode != wire.DriftOff && (err != nil || kept.State != nil) {
		m.report.Revision, m.report.Busy = kept.GetState().GetRevision(), "its first check has not ended"
		m.cues.raise(everything)
	}
	return m, nil
}

func absolute(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	return filepath.Abs(path)
}

// Run watches until ctx ends. Call it once.
func (m *Monitor) Run(ctx context.Context) {
	if m.Mode == wire.DriftOff {
		return
	}
	defer m.stopWatching()
	var alarm <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-alarm:
		case <-m.cues.raised:
			if wait.Sleep(ctx, settleTime) != nil {
				return
			}
		}
		alarm = nil
		if ctx.Err() == nil {
			if next := m.attend(ctx); !next.IsZero() {
				alarm = time.After(time.Until(next))
			}
		}
	}
}

func (m *Monitor) stopWatching() {
	m.turn.Lock()
	defer m.turn.Unlock()
	m.files.close()
	m.units.close()
}

// attend does what is due, and returns when more will be.
func (m *Monitor) attend(ctx context.Context) time.Time {
	m.turn.Lock()
	defer m.turn.Unlock()
	checkCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	m.mu.Lock()
	m.preempt = cancel
	if m.wanted > 0 {
		cancel()
	}
	m.mu.Unlock()

	if !m.nextFull.IsZero() && !time.Now().Before(m.nextFull) {
		m.cues.raise(everything)
		m.cues.forgive(everything)
	}
	due, later := m.cues.take(time.Now())
	if len(due) > 0 && !m.check(checkCtx, due) || checkCtx.Err() != nil {
		return time.Time{} // the job wakes the monitor as it ends
	}
	waitsUntil := m.firstRepair() // before heedMasters, so that no word falls between them
	m.heedMasters(ctx)
	m.publish()
	repaired := waitsUntil.IsZero() && m.repair(ctx)
	if m.Idle != nil && (len(due) > 0 || repaired) {
		m.Idle()
	}
	return earliest(later, m.nextFull, m.nextRepair(), waitsUntil)
}

// pause ends any check, waits for any repair, and allows neither until resume is called.
func (m *Monitor) pause() (resume func()) {
	m.mu.Lock()
	m.wanted++
	if m.preempt != nil {
		m.preempt()
	}
	m.mu.Unlock()
	m.turn.Lock()
	stop := m.busyAfter(time.Second, "it is running a job")
	return func() {
		stop()
		m.mu.Lock()
		m.wanted--
		m.mu.Unlock()
		m.publish()
		m.turn.Unlock()
		wait.Signal(m.cues.raised)
	}
}

// scheduleFull sets the time of the next full check. Jitter keeps a fleet that was applied together out of step.
func (m *Monitor) scheduleFull() {
	interval := m.Interval
	if m.fault != nil || m.files.failure != nil {
		interval = min(interval, fallbackInterval)
	}
	m.nextFull = time.Now().Add(interval - rand.N(interval/4))
}

// earliest passes over zero times.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if first.IsZero() || !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	return first
}
