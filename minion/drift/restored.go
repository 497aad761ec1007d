package drift

import (
	"context"
	"time"

	"kmaster/internal/base/wait"
	pb "kmaster/proto/kmaster/v1"
)

// This file stops repair on a node whose data folder is older than what the masters know of it, as after a restore.

// masterWait is how long a minion that has started waits for a master before its first repair.
const masterWait = 10 * time.Second

// SetLatestApply takes what a master knows of the newest apply that may have changed the node, which is nil if it has none.
// It never waits. Call it before the master's offers are taken up.
func (m *Monitor) SetLatestApply(latest *pb.LatestApply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest, m.awaitsMaster = latest, time.Time{}
	wait.Signal(m.triggers.raised)
}

// firstRepair returns when the node gives up on hearing from a master, or zero if it no longer waits.
func (m *Monitor) firstRepair() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Now().After(m.awaitsMaster) {
		return time.Time{}
	}
	return m.awaitsMaster
}

// pendingLatest returns what a master has said, until holdIfBehind has acted on it.
func (m *Monitor) pendingLatest() *pb.LatestApply {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latest
}

// lockAndHoldIfBehind is holdIfBehind for a caller that lacks the store's lock.
func (m *Monitor) lockAndHoldIfBehind(ctx context.Context) {
	if m.pendingLatest() == nil {
		return
	}
	if lock, err := m.store.lock(ctx); err == nil { // if not, no repair gets it either
		defer lock.Close()
		m.logUnrecorded(m.holdIfBehind())
	}
}

// holdIfBehind acts on what a master has said last, once. The hold is on disk, so it outlasts a start with no master.
func (m *Monitor) holdIfBehind() error {
	latest := m.pendingLatest()
	if latest == nil {
		return nil
	}
	if m.isBehind(latest) {
		const shown = 12
		reason := "the masters know of a later apply, of revision " + latest.Revision[:min(len(latest.Revision), shown)] +
			", than this node's data folder has"
		m.Log.Warn("drift repair is held", "reason", reason)
		if err := m.store.setHold(reason); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.latest == latest {
		m.latest = nil
	}
	return nil
}

func (m *Monitor) isBehind(latest *pb.LatestApply) bool {
	kept, _ := m.store.load()         // a check reports the error
	sequence, _ := m.store.sequence() // Open has refused a newer file
	switch {
	case kept.State == nil || latest.Sequence == 0:
		return false
	case sequence == 0: // its last apply came through a program that has no sequences
		return latest.Revision != kept.State.Revision
	}
	return latest.Sequence > sequence
}

// noteSequence comes before the run, since the masters count an apply that is interrupted.
func (a *Apply) noteSequence() error {
	last, err := a.m.store.sequence()
	// A user's apply of the whole top file is the newest even with a lower number, as after the masters were restored.
	next := a.assignment.Sequence
	if err != nil || next == last || next < last && (a.assignment.Automatic || !a.assignment.WholeTop && next > 0) {
		return err
	}
	// An apply that only repeats the desired state saves the sync. At worst, a power cut then holds repair.
	return a.m.store.setSequence(next, a.holds)
}
