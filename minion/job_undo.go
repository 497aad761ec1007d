package minion

import (
	"context"
	"errors"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/minion/converge"
	"kmaster/minion/store/jobs"
	"kmaster/minion/undo"
)

// undoAsAsked performs the undo that a master has asked for. It returns nil if the minion is stopping.
func (w *worker) undoAsAsked(ctx context.Context, job string) *jobs.Record {
	record := w.records.Get(job)
	switch {
	case record == nil || !record.Undoable:
		result := wire.Failure(report.NodeFailed, errors.New("the job cannot be undone: the node has no record of it, or has run another apply since"))
		result.Undone = true
		return notRun(job, result)
	case record.Result.Undone:
		record.Phase = jobs.Ended // so that the result is sent again
		return record
	}
	w.undo(ctx, record)
	if record.Phase == jobs.Undoing {
		return nil
	}
	return record
}

// undo takes back a job. If the minion stops meanwhile, the job stays Undoing.
func (w *worker) undo(ctx context.Context, record *jobs.Record) {
	record.Phase = jobs.Undoing
	w.save(record)
	w.queue.progress(0, 1, "undo")
	node := wire.DecodeResult(record.Result)
	if record.UndoReason != "" {
		node.Errors = append(node.Errors, diag.Problem{Message: record.UndoReason})
	}

	tracked, ok := w.drift.BeforeUndo(ctx, record.Job)
	if !ok {
		return
	}
	if record.Changed && !w.hasChanged(record.Job) {
		node.Status = report.NodeFailed
		node.Errors = append(node.Errors, diag.Problem{Message: "the job cannot be undone: its record is gone from the node's data folder"})
	} else {
		node = converge.Undo(ctx, w.undoJob(record.Job), node)
	}
	tracked.After(node.Status == report.NodeRolledBack)
	if ctx.Err() != nil {
		return
	}

	w.Log.Warn("job undone", "job", record.Job, "status", node.Status)
	record.Phase, record.Result = jobs.Ended, wire.EncodeResult(node)
	record.Result.Undone = true
	w.save(record)
}

// dropEarlierUndo comes before a real apply, after which no earlier job can be undone.
func (w *worker) dropEarlierUndo(next *jobs.Record) error {
	if err := w.records.Supersede(next); err != nil {
		return err
	}
	return w.undoJob("").DiscardRecords()
}

func (w *worker) undoJob(job string) converge.Job {
	return converge.Job{Undoable: job, Root: w.Root, DataDir: w.DataDir, Self: w.ownUnit()}
}

// hasChanged reports whether an undoable job may have left something to undo.
func (w *worker) hasChanged(job string) bool {
	dir, err := w.undoJob(job).UndoRecord()
	return err != nil || undo.HasChanges(dir)
}
