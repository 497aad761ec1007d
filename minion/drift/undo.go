package drift

import (
	"context"
	"strings"

	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// Undo is the undo of a job, between BeforeUndo and After.
type Undo struct {
	m         *Monitor
	paused    paused
	kept      *pb.KeptDesired // nil unless the job has moved the desired state
	holdAfter string
}

// BeforeUndo stops checks and repairs, and holds repair for the case that the undo is cut short. It reports false if
// ctx has ended first. Otherwise After must follow. The two may be repeated for the same job.
func (m *Monitor) BeforeUndo(ctx context.Context, job string) (*Undo, bool) {
	u := &Undo{m: m}
	if m.Mode == wire.DriftOff {
		m.logUnrecorded(m.store.desiredFile().Remove())
		return u, true
	}
	u.paused = m.pause()
	if err := u.paused.lockStore(ctx); err != nil && ctx.Err() != nil {
		u.paused.resume()
		return nil, false
	} else if err != nil {
		m.logUnrecorded(err) // the undo matters more than the lock
	}
	m.triggers.resetAllLimits()
	m.triggers.raise(everything)
	kept, _ := m.store.load() // the check reports the error
	if kept.Undoable != job {
		return u, true
	}
	u.kept, u.holdAfter = kept, kept.HoldBefore
	if hold := m.store.hold(); hold == heldLocally || strings.HasSuffix(hold, heldByCall) { // the undo does not take that run back
		u.holdAfter = hold
	} else {
		m.logUnrecorded(m.store.setHold("job " + job + " was not wholly undone"))
	}
	return u, true
}

// After moves the desired state back. Repair stays held unless the undo has restored everything.
func (u *Undo) After(restored bool) {
	defer u.paused.resume()
	if u.kept == nil {
		return
	}
	u.kept.State = u.kept.StateBefore
	u.m.revision = u.kept.State.GetRevision()
	err := u.m.store.save(u.kept)
	if err == nil && restored {
		err = u.m.store.setHold(u.holdAfter)
	}
	u.m.logUnrecorded(err)
}

func (m *Monitor) logUnrecorded(err error) {
	if err != nil {
		m.Log.Error("cannot record the desired state", "error", err)
	}
}
