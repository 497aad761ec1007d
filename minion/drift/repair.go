package drift

import (
	"context"
	"maps"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/minion/engine"
	pb "kmaster/proto/kmaster/v1"
)

const (
	repairsWithoutPause = 3 // of one state, before the pauses begin
	firstPause          = 10 * time.Second
	longestPause        = time.Hour
	// resetAfter is how long a state must stay as it should be for its repairs to be forgotten.
	resetAfter = 5 * time.Minute
)

// repairBackoff counts the repairs of one state that have followed each other closely.
type repairBackoff struct {
	label   string
	repairs int
	next    time.Time // the earliest time for another
	again   bool      // it has differed during a pause
}

func (f *repairBackoff) repaired(now time.Time) {
	f.repairs, f.next = f.repairs+1, now
	if f.repairs >= repairsWithoutPause {
		f.next = now.Add(min(firstPause<<min(f.repairs-repairsWithoutPause, 10), longestPause))
	}
}

// wantsRepair reports whether there are findings, and they are sound.
func (m *Monitor) wantsRepair() bool {
	return m.Mode == wire.DriftRepair && m.fault == nil && len(m.findings) > 0
}

func (f *finding) isRepairable() bool { return f.Status == report.Changed && !f.waits }

// nextRepair returns when a pause ends or a backoff is reset.
func (m *Monitor) nextRepair() (next time.Time) {
	for state, f := range m.backoffs {
		if found := m.findings[state]; found == nil {
			next = earliest(next, f.next.Add(resetAfter))
		} else if found.isRepairable() && f.next.After(time.Now()) {
			next = earliest(next, f.next)
		}
	}
	return next
}

// dueRepairs returns the states to repair now, and counts that against them. Its caller has the store's lock.
func (m *Monitor) dueRepairs(now time.Time) map[key]bool {
	if m.holdIfBehind() != nil || m.store.hold() != "" {
		return nil
	}
	due := map[key]bool{}
	for state, found := range m.findings {
		if !found.isRepairable() {
			continue
		}
		if m.backoffs[state] == nil {
			m.backoffs[state] = &repairBackoff{label: found.ID}
		}
		if f := m.backoffs[state]; !now.Before(f.next) {
			due[state] = true
		} else if !f.again {
			f.again = true
			m.Log.Warn("a state does not stay repaired, so repair backs off", "state", f.label, "repairs", f.repairs)
		}
	}
	return due
}

// repair runs the states that differ and their reactions, and reports whether there were any.
// A job waits for it, since half a repair may be a stopped service.
func (m *Monitor) repair(ctx context.Context) bool {
	defer m.publish()
	maps.DeleteFunc(m.backoffs, func(state key, f *repairBackoff) bool {
		return m.findings[state] == nil && time.Since(f.next) >= resetAfter
	})
	if !m.wantsRepair() {
		return false
	}
	defer m.busyAfter(2*time.Second, "a repair is running")()
	lock, err := m.store.lock(ctx)
	if err != nil {
		if ctx.Err() == nil {
			m.Log.Error("cannot repair", "error", err)
		}
		return false
	}
	defer lock.Close()
	due := m.dueRepairs(time.Now())
	if len(due) == 0 {
		return false
	}
	outcomes, err := m.run(ctx, engine.RepairDrift, func(state key) bool { return due[state] }, nil)
	record := &pb.Repair{Time: timestamppb.Now()}
	var logged []string // the failures, without the text of private files
	if err != nil {
		record.Failures, logged = append(record.Failures, brief(err.Error())), append(logged, brief(public(err).Error()))
	}
	for _, o := range outcomes {
		switch found := m.findings[o.key]; {
		case o.Status == report.Changed:
			record.Changed = appendFew(record.Changed, o.ID)
		case o.Status == report.Failed, o.Status == report.Blocked:
			record.Failures = appendFew(record.Failures, o.ID+": "+o.Comment)
			logged = appendFew(logged, o.ID+": "+o.Public().Comment)
		case o.Status == report.Skipped && found != nil:
			found.waits = true
		}
		m.triggers.raise(trigger{ofState, string(o.key)})
	}
	for state := range due {
		m.backoffs[state].repaired(time.Now())
		m.triggers.raise(trigger{ofState, string(state)})
	}
	if len(record.Changed)+len(record.Failures) > 0 {
		m.repairs = append(m.repairs[max(0, len(m.repairs)-maxRepairs+1):], record)
		m.Log.Info("repair ended", "changed", record.Changed, "failures", logged)
	}
	m.Repaired(ctx)
	return true
}
