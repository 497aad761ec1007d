package jobs

import (
	"errors"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/minion/store"
	minionpb "kmaster/proto/kmaster/minion/v1"
	pb "kmaster/proto/kmaster/v1"
)

// This file has all that concerns version 1 of the format. There, a file in the outbox is a result with no phase,
// and undoable.json has the rest about the last apply.

// versionOf returns the oldest version that loses nothing of a record. So the undo of an apply that has upgraded
// kminion can restart it as the earlier release, which then delivers the result.
func versionOf(r *Record) int {
	if r.Phase == Rebooting || r.Undoable && !r.Result.GetUndone() {
		return store.Outbox.Version()
	}
	return 1
}

// undoableV1 is undoable.json.
type undoableV1 struct {
	Job      string        `json:"job"`
	Result   []byte        `json:"result"` // a pb.Result: of the run, or of its undo
	Changed  bool          `json:"changed"`
	Within   time.Duration `json:"within"`   // set for as long as the job awaits confirmation
	Deadline time.Time     `json:"deadline"` // set from the end of the run
	Undoing  bool          `json:"undoing"`
	Unasked  string        `json:"unasked"`
}

func (s *Store) undoableFile() store.Record[undoableV1] {
	return store.RecordIn[undoableV1](s.dir, store.Undoable)
}

// migrate gives every record a phase. It writes the undoable job's record before it removes undoable.json, and a record
// that is undoable already is left as it is, so it can be killed and repeated at any point.
func (s *Store) migrate(log *slog.Logger) error {
	for _, r := range s.records {
		if r.Phase == minionpb.Phase_PHASE_UNSPECIFIED {
			r.Phase = Ended
		}
	}
	old, err := s.undoableFile().Read()
	switch {
	case store.Damage(err) != nil || old != nil && wire.CheckID("job", old.Job) != nil:
		log.Error("the last job cannot be undone, since its file is damaged", "file", s.undoableFile().Path)
		err = nil // the node must still take jobs
	case old == nil:
		return err
	case s.records[old.Job] == nil || !s.records[old.Job].Undoable:
		s.records[old.Job] = old.record(s.records[old.Job])
		err = s.Save(s.records[old.Job])
	}
	s.migrating = true
	if err == nil {
		err = s.finishMigration()
	}
	if err != nil { // an undo that is due must not wait for space on the disk
		log.Error("cannot keep the state of an undoable job on disk", "file", s.undoableFile().Path, "error", err)
	}
	return nil
}

// finishMigration removes undoable.json if it is still there. It would bring back a record that has been removed.
func (s *Store) finishMigration() error {
	if !s.migrating {
		return nil
	}
	err := s.undoableFile().Remove()
	s.migrating = err != nil
	return err
}

// record joins the file with the job's result in the outbox, which is nil once a master has committed it.
func (u *undoableV1) record(unsent *Record) *Record {
	r := &Record{Job: u.Job, Result: &pb.Result{}, Undoable: true, Changed: u.Changed, ConfirmWithin: u.Within, UndoReason: u.Unasked}
	if err := proto.Unmarshal(u.Result, r.Result); err != nil {
		r.Result = wire.Failure(report.NodeInterrupted, errors.New("the node's record of its result is damaged"))
	}
	runEnded := !u.Deadline.IsZero()
	switch {
	case u.Undoing:
		r.Phase = Undoing
	case u.Within > 0 && !runEnded:
		r.Phase = Running
	case u.Within > 0:
		r.Phase, r.Deadline = Confirming, u.Deadline
	case unsent == nil:
		r.Phase = Delivered
	default:
		r.Phase = Ended
		// The end of a run reached undoable.json first, so a kill can have left the outbox a step behind.
		behind := runEnded && unsent.Result.Status == string(report.NodeInterrupted) && !unsent.Result.Undone
		if !behind {
			r.Result = unsent.Result
		}
	}
	return r
}
