// Package jobs keeps one record for each job on a node: from before the job starts until a master has committed its
// result, and after that for as long as the job can be undone. A record says what the next process must do if this
// one is killed.
//
//	Running ──► Confirming ──► Delivered ──► (removed)
//	   │            │             ▲  │
//	   │            ▼             │  │ a master asks for the undo
//	   │         Undoing ◄────────│──┘
//	   │            ▼             │
//	   └────────► Ended ──────────┘
//
// A job is Rebooting between two parts of its run, which are Running, or between its run and the phase after that.
package jobs

import (
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	minionpb "kmaster/proto/kmaster/minion/v1"
	pb "kmaster/proto/kmaster/v1"
)

// Phase is how far a job has come on its node.
type Phase = minionpb.Phase

const (
	// Running is a job that may have begun. Its result is the one that stands if the minion dies.
	Running = minionpb.Phase_PHASE_RUNNING
	// Rebooting is a job that waits for the next boot. Its result is what it has done so far.
	Rebooting = minionpb.Phase_PHASE_REBOOTING
	// Confirming is a job that has changed the node, and is undone unless a master commits its result by the deadline.
	Confirming = minionpb.Phase_PHASE_CONFIRMING
	// Undoing is a job whose undo has been decided. Its result is still that of the run.
	Undoing = minionpb.Phase_PHASE_UNDOING
	// Ended is a job whose result, of the run or of its undo, waits for a master.
	Ended = minionpb.Phase_PHASE_ENDED
	// Delivered is a job whose result a master has committed, and whose undo a master may still ask for.
	Delivered = minionpb.Phase_PHASE_DELIVERED
)

// Record is all that a node keeps about one job.
type Record struct {
	Job    string
	Phase  Phase
	Result *pb.Result

	Undoable      bool          // it is an apply that records what it replaces, and no real apply has begun since
	Changed       bool          // the run has left an undo log, so an undo that finds none has lost it
	ConfirmWithin time.Duration // how long a master has to commit the result; 0 if the job needs no confirmation
	Deadline      time.Time     // when that time is up; set as the job becomes Confirming
	UndoReason    string        // why the node has decided on the undo by itself, or ""

	Reboot Reboot
}

// New returns the record of a job that is about to run.
func New(job string) *Record {
	return &Record{Job: job, Phase: Running, Result: wire.Failure(report.NodeInterrupted,
		errors.New("the minion or its machine stopped in mid-job, so part of the job may have been done"))}
}

func (r *Record) encode() *minionpb.JobRecord {
	stored := &minionpb.JobRecord{Result: r.Result, Phase: r.Phase, Undoable: r.Undoable, Changed: r.Changed, UndoReason: wire.Text(r.UndoReason)}
	if r.ConfirmWithin > 0 {
		stored.ConfirmWithin = durationpb.New(r.ConfirmWithin)
	}
	if !r.Deadline.IsZero() {
		stored.Deadline = timestamppb.New(r.Deadline)
	}
	if r.Phase == Rebooting {
		stored.Reboot = r.Reboot.encode()
	}
	return stored
}

func decode(job string, stored *minionpb.JobRecord) *Record {
	r := &Record{
		Job: job, Phase: stored.Phase, Result: stored.Result, Undoable: stored.Undoable, Changed: stored.Changed,
		ConfirmWithin: stored.ConfirmWithin.AsDuration(), UndoReason: stored.UndoReason, Reboot: decodeReboot(stored.Reboot),
	}
	if stored.Deadline != nil {
		r.Deadline = stored.Deadline.AsTime()
	}
	return r
}
