package minion

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/durable"
	"kmaster/minion/converge"
	"kmaster/minion/store/outbox"
	"kmaster/minion/undo"
	pb "kmaster/proto/kmaster/v1"
)

const undoableVersion = 1

// undoable is the file about the node's last real apply, if that can be undone.
type undoable struct {
	Version int    `json:"version"`
	Job     string `json:"job"`
	Result  []byte `json:"result"`            // a pb.Result: of the run, or of its undo once Undone
	Changed bool   `json:"changed,omitempty"` // the run left a record, so an undo that finds none has lost it

	// Within is set for as long as the job awaits a master's acknowledgement, and Deadline from the end of its run.
	Within   time.Duration `json:"within,omitempty"`
	Deadline time.Time     `json:"deadline,omitzero"`

	Undoing bool   `json:"undoing,omitempty"` // from the decision to undo until the outcome is in the outbox
	Unasked string `json:"unasked,omitempty"` // why, if no master asked for it
	Undone  bool   `json:"undone,omitempty"`
}

func (d Daemon) undoablePath() string { return filepath.Join(d.DataDir, "undoable.json") }

// loadUndoable returns nil if there is nothing that can be undone.
func (d Daemon) loadUndoable() (*undoable, error) {
	data, err := os.ReadFile(d.undoablePath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var last undoable
	switch err := json.Unmarshal(data, &last); {
	case last.Version > undoableVersion:
		return nil, durable.CheckVersion(d.undoablePath(), "kminion", last.Version, undoableVersion)
	case err != nil || wire.CheckID("job", last.Job) != nil:
		d.Log.Error("the last job cannot be undone, since its file is damaged", "file", d.undoablePath())
		return nil, nil //nolint:nilerr // the node must still take jobs
	}
	return &last, nil
}

func (d Daemon) saveUndoable(last *undoable) error {
	data, err := json.Marshal(last)
	if err != nil {
		return err
	}
	return durable.WriteFile(d.undoablePath(), data, 0o600)
}

// remember is saveUndoable for a step that must go ahead even on a full disk.
func (w *worker) remember(last *undoable) {
	if err := w.saveUndoable(last); err != nil {
		w.Log.Error("cannot keep the state of an undoable job on disk", "job", last.Job, "error", err)
	}
}

func (u *undoable) setResult(result *pb.Result) {
	u.Result, _ = proto.Marshal(result) // the outbox has reported one that does not encode
}

func (u *undoable) result() *pb.Result {
	result := &pb.Result{}
	if err := proto.Unmarshal(u.Result, result); err != nil {
		return wire.Failure(report.NodeInterrupted, errors.New("the node's record of its result is damaged"))
	}
	return result
}

func (w *worker) undoJob(job string) converge.Job {
	return converge.Job{Undoable: job, Root: w.Root, DataDir: w.DataDir, Self: w.self()}
}

func (w *worker) hasChanged(job string) bool {
	dir, err := w.undoJob(job).UndoRecord()
	return err != nil || undo.HasChanges(dir)
}

// beginApply lets go of the last real apply, and makes this one undoable if it is to be.
func (w *worker) beginApply(job string, assignment *pb.Assignment) error {
	if assignment == nil || assignment.DryRun {
		return nil
	}
	if w.last != nil {
		if err := errors.Join(os.RemoveAll(w.undoablePath()), durable.SyncDir(w.DataDir)); err != nil {
			return err
		}
		w.last = nil
	}
	if err := w.undoJob("").DiscardRecords(); err != nil || !assignment.Undoable {
		return err
	}
	next := &undoable{Version: undoableVersion, Job: job, Within: assignment.ConfirmWithin.AsDuration()}
	next.setResult(outbox.Interrupted())
	if err := w.saveUndoable(next); err != nil {
		return err // the job does not run, so nothing awaits an acknowledgement
	}
	w.last = next
	return nil
}

// endApply keeps the result of an undoable job, and starts the wait for its acknowledgement.
func (w *worker) endApply(job string, result *pb.Result, cutOff bool) {
	if w.last == nil || w.last.Job != job {
		return
	}
	w.last.setResult(result)
	w.last.Deadline = time.Now()
	if !cutOff {
		w.last.Deadline = w.last.Deadline.Add(w.last.Within)
	}
	if w.last.Changed = w.hasChanged(job); !w.last.Changed {
		w.last.Within = 0
	}
	w.remember(w.last)
}

// undo takes back a job. It returns nil if the minion is stopping, and then the next one finishes the work.
func (w *worker) undo(ctx context.Context, job string) *pb.Result {
	last := w.last
	if last == nil || last.Job != job {
		result := wire.Failure(report.NodeFailed, errors.New("the job cannot be undone: the node has no record of it, or has run another apply since"))
		result.Undone = true
		return result
	}
	if last.Undone {
		return last.result()
	}
	last.Undoing, last.Within = true, 0
	w.remember(last)
	w.agenda.progress(0, 1, "undo")
	node := wire.DecodeResult(last.result())
	if last.Unasked != "" {
		node.Errors = append(node.Errors, diag.Problem{Message: last.Unasked})
	}
	w.drift.Undo(ctx, job, func() bool {
		if last.Changed && !w.hasChanged(job) {
			node.Status = report.NodeFailed
			node.Errors = append(node.Errors, diag.Problem{Message: "the job cannot be undone: its record is gone from the node's data folder"})
			return false
		}
		node = converge.Undo(ctx, w.undoJob(job), node)
		return node.Status == report.NodeRolledBack
	})
	if ctx.Err() != nil {
		return nil
	}
	w.Log.Warn("job undone", "job", job, "status", node.Status)
	result := wire.EncodeResult(node)
	result.Undone = true
	w.keep(job, result)
	last.Undoing, last.Undone = false, true
	last.setResult(result)
	w.remember(last)
	return result
}
