package drift

import (
	"context"
	"errors"
	"time"

	"kmaster/internal/pace"
	pb "kmaster/proto/kmaster/v1"
)

// This file holds the repair of a node whose data folder is older than what the masters know of it, as after a restore.

// masterPatience is how long a minion that has started waits for a master before its first repair.
const masterPatience = 10 * time.Second

// Heard takes a master's word on the newest apply that may have changed the node, which is nil if it has none.
// It never waits. Call it before the master's offers are taken up.
func (m *Monitor) Heard(latest *pb.LatestApply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest, m.awaitsMaster = latest, time.Time{}
	pace.Signal(m.cues.raised)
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

// noteSequence gives kept the sequence of an apply that begins. If the apply writes nothing else, it does not wait for
// that either: the monitor saves it afterwards.
func (m *Monitor) noteSequence(kept *pb.KeptDesired, assignment *pb.Assignment) {
	stored := kept.Sequence
	if m.unsaved != nil {
		kept.Sequence = *m.unsaved
	}
	// A user's apply of the whole top file is the newest even with a lower number, as after the masters were restored.
	if sequence := assignment.Sequence; sequence > kept.Sequence || !assignment.Automatic && (assignment.WholeTop || sequence == 0) {
		kept.Sequence = sequence
	}
	if m.unsaved = nil; kept.Sequence != stored {
		m.unsaved = new(kept.Sequence)
	}
}

// saveSequence needs the turn and the shelf's lock.
func (m *Monitor) saveSequence() error {
	if m.unsaved == nil {
		return nil
	}
	if kept, _ := m.shelf.load(); kept.State != nil && kept.Sequence != *m.unsaved { // a check reports the error
		kept.Sequence = *m.unsaved
		if err := m.shelf.save(kept); err != nil {
			return err
		}
	}
	m.unsaved = nil
	return nil
}

// saveLastSequence is for a minion that is stopping.
func (m *Monitor) saveLastSequence(ctx context.Context) {
	m.turn.Lock()
	defer m.turn.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	m.heedMasters(ctx)
}

// heedMasters brings the shelf up to date with the last apply, and with what a master has said since.
func (m *Monitor) heedMasters(ctx context.Context) {
	m.mu.Lock()
	latest := m.latest
	m.mu.Unlock()
	if latest == nil && m.unsaved == nil {
		return
	}
	lock, err := m.shelf.lock(ctx)
	if err != nil {
		return // nor will a repair get it
	}
	defer lock.Close()
	m.complain(errors.Join(m.saveSequence(), m.holdIfBehind()))
}

// holdIfBehind acts on what was heard last, once. Its caller has the turn and the shelf's lock.
// The hold is on disk, so it outlasts a start with no master.
func (m *Monitor) holdIfBehind() error {
	m.mu.Lock()
	latest := m.latest
	m.mu.Unlock()
	if latest == nil {
		return nil
	}
	kept, _ := m.shelf.load() // a check reports the error
	if m.unsaved != nil {
		kept.Sequence = *m.unsaved
	}
	if isBehind(kept, latest) {
		const shown = 12
		reason := "the masters know of a later apply, of revision " + latest.Revision[:min(len(latest.Revision), shown)] +
			", than this node's data folder has; apply the whole top file"
		m.Log.Warn("drift repair is held", "reason", reason)
		if err := m.shelf.setHold(reason); err != nil {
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

func isBehind(kept *pb.KeptDesired, latest *pb.LatestApply) bool {
	switch {
	case kept.State == nil || latest.Sequence == 0:
		return false
	case kept.Sequence == 0: // its last apply came through a program that has no sequences
		return latest.Revision != kept.State.Revision
	}
	return latest.Sequence > kept.Sequence
}
