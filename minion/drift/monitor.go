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
	"kmaster/minion/publish"
	"kmaster/minion/state"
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
	Python     string // as in converge.Job
	GrainsFile string // overrides the grains that reload_grains collects; may be ""

	Mode     string        // off, report or repair; empty is off
	Interval time.Duration // 0 is DefaultInterval
	DataDir  string
	Root     string
	Cache    *blob.Store
	Log      *slog.Logger
	Self     func() *systemd.Self
	Events   state.EventSender // for repairs; nil without a master

	MineStore publish.Store         // likewise
	Repaired  func(context.Context) // called after a repair, while no apply can run
	Idle      func()                // called after a check; may be nil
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
	store    desiredStore
	triggers *triggers
	news     chan struct{}

	mu          sync.Mutex
	jobs        int                // how many jobs hold, or wait for, the lock named working
	cancelCheck context.CancelFunc // ends the check that holds it
	report      *pb.DriftReport

	latest       *pb.LatestApply // what a master has said, until it is acted on
	awaitsMaster time.Time       // until when repair waits to hear from one

	working  sync.Mutex // held by a check, a repair or a job; it guards the rest
	revision string
	index    index
	files    folderWatch
	units    unitWatch
	findings map[key]*finding
	fault    error // why the last check says nothing
	checked  time.Time
	nextFull time.Time
	backoffs map[key]*repairBackoff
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
	m := &Monitor{Config: config, store: desiredStore{config.DataDir, config.Root}, triggers: newTriggers(), news: make(chan struct{}, 1)}
	m.files, m.units = folderWatch{root: m.Root, triggers: m.triggers}, unitWatch{triggers: m.triggers}
	m.findings, m.backoffs, m.report = map[key]*finding{}, map[key]*repairBackoff{}, &pb.DriftReport{Mode: m.Mode}
	m.awaitsMaster = time.Now().Add(masterWait)
	kept, err := m.store.open()
	if durable.IsNewer(err) {
		return nil, err
	}
	if m.Mode != wire.DriftOff && (err != nil || kept.State != nil) {
		m.report.Revision, m.report.Busy = kept.GetState().GetRevision(), "its first check has not ended"
		m.triggers.raise(everything)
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
		case <-m.triggers.raised:
			if wait.Sleep(ctx, settleTime) != nil {
				return
			}
		}
		alarm = nil
		if ctx.Err() == nil {
			if next := m.runDue(ctx); !next.IsZero() {
				alarm = time.After(time.Until(next))
			}
		}
	}
}

func (m *Monitor) stopWatching() {
	m.working.Lock()
	defer m.working.Unlock()
	m.files.close()
	m.units.close()
}

// runDue does what is due, and returns when more will be.
func (m *Monitor) runDue(ctx context.Context) time.Time {
	m.working.Lock()
	defer m.working.Unlock()
	checkCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	m.mu.Lock()
	m.cancelCheck = cancel
	if m.jobs > 0 {
		cancel()
	}
	m.mu.Unlock()

	if !m.nextFull.IsZero() && !time.Now().Before(m.nextFull) {
		m.triggers.raise(everything)
		m.triggers.resetLimit(everything)
	}
	due, later := m.triggers.take(time.Now())
	if len(due) > 0 && !m.check(checkCtx, due) || checkCtx.Err() != nil {
		return time.Time{} // the job wakes the monitor as it ends
	}
	waitsUntil := m.firstRepair() // before lockAndHoldIfBehind, so that nothing that a master says falls between them
	m.lockAndHoldIfBehind(ctx)
	m.publish()
	repaired := waitsUntil.IsZero() && m.repair(ctx)
	if m.Idle != nil && (len(due) > 0 || repaired) {
		m.Idle()
	}
	return earliest(later, m.nextFull, m.nextRepair(), waitsUntil)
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
