package converge

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/orphans"
	"kmaster/minion/store"
	"kmaster/minion/store/journal"
	"kmaster/minion/undo"
)

// localPrefix starts the ID of a run that has no master, and can start no job's.
const localPrefix = "local+"

// UndoRecord returns the folder of the record that job.Undoable names.
func (job Job) UndoRecord() (string, error) {
	folder, err := job.folder()
	return folder.Path(store.Undo, job.Undoable), err
}

// recordUndo has an undoable apply record what it replaces, until end is called.
func (job Job) recordUndo(machine *host.Host, log *journal.Journal, renderer *render.Renderer) (end func() error, err error) {
	if job.Undoable == "" || job.Mode.IsDry() {
		return func() error { return nil }, nil
	}
	dir, err := job.UndoRecord()
	if err != nil {
		return nil, err
	}
	mask := engine.MaskOf(job.Pillar)
	begin := undo.Begin
	if job.Reboots.Resume != nil {
		begin = undo.Resume
	}
	record, err := begin(dir, log, func(name string) string {
		if renderer.SecretReads() > 0 {
			name = renderer.Scrub(name)
		}
		return mask.Text(name)
	})
	machine.RecordUndo(record)
	return record.Close, err
}

// Undo takes back the apply that job.Undoable names, and returns its result followed by what the undo did.
// It needs only that, Root, DataDir and Self of the job. If ctx ends first, a later call or apply finishes the work.
func Undo(ctx context.Context, job Job, first report.Node) report.Node {
	done, err := job.undo(ctx)
	if err != nil {
		done.Status, done.Errors = report.NodeFailed, append(done.Errors, diag.From(fmt.Errorf("cannot undo the job: %w", err))...)
	}
	return report.Node{
		Status: done.Status, Calls: first.Calls, States: slices.Concat(first.States, done.States),
		Errors: slices.Concat(first.Errors, done.Errors), Warnings: slices.Concat(first.Warnings, done.Warnings),
	}
}

func (job Job) undo(ctx context.Context) (report.Node, error) {
	folder, err := job.folder()
	if err != nil {
		return report.Node{}, err
	}
	lock, err := folder.Dir.Lock(ctx, store.RunLock)
	if err != nil {
		return report.Node{}, err
	}
	defer lock.Close()
	log, err := journal.Read(folder.Path(store.Journal))
	if err == nil {
		err = log.RemoveTemporaries()
	}
	if err != nil {
		return report.Node{}, err
	}
	return undo.Run(ctx, undo.Options{
		Dir: folder.Path(store.Undo, job.Undoable), Job: job.Undoable, Copies: folder.Path(store.Overwritten, job.Undoable),
		Journal: log, Self: job.Self,
		Restored: func() error { return orphans.Restore(folder, job.Undoable) },
	})
}

// eachRecord calls do with the job that would undo each record of the node.
func (job Job) eachRecord(do func(recorded Job, dir string) error) error {
	folder, err := job.folder()
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(folder.Path(store.Undo))
	if host.IsMissing(err) {
		return nil
	}
	for _, entry := range entries {
		job.Undoable = entry.Name()
		err = errors.Join(err, do(job, folder.Path(store.Undo, entry.Name())))
	}
	return err
}

// finishUndo completes an undo that was cut short, so that an apply starts from one state or the other.
func (job Job) finishUndo(ctx context.Context) (warnings diag.List, err error) {
	if job.Mode.IsDry() {
		return nil, nil
	}
	err = job.eachRecord(func(recorded Job, dir string) error {
		if !undo.Unfinished(dir) {
			return nil
		}
		done, err := recorded.undo(ctx)
		if err == nil {
			warnings = append(warnings, diag.Problem{Message: "an undo that was cut short has been finished first, and ended " + string(done.Status)})
			warnings = slices.Concat(warnings, done.Errors, done.Warnings)
		}
		return err
	})
	return warnings, err
}

// DiscardRecords deletes the undo records of the master's jobs.
func (job Job) DiscardRecords() error { return job.discard(false) }

func (job Job) discard(local bool) error {
	return job.eachRecord(func(recorded Job, dir string) error {
		if strings.HasPrefix(recorded.Undoable, localPrefix) != local || undo.Unfinished(dir) {
			return nil
		}
		return undo.Discard(dir)
	})
}

// RunOrUndo is Run for a node with no master, which undoes the run unless it succeeds.
func RunOrUndo(ctx context.Context, job Job) report.Node {
	if job.Mode.IsDry() {
		return Run(ctx, job).Node
	}
	job.Undoable = localPrefix + rand.Text()
	dir, err := job.UndoRecord()
	if err != nil {
		return report.Node{Status: report.NodeFailed, Errors: diag.From(err)}
	}
	lock, err := store.Dir(job.DataDir).Lock(ctx, store.RollbackLock) // so that no other run discards this record
	if err != nil {
		return report.Node{Status: report.NodeFailed, Errors: diag.From(err)}
	}
	defer lock.Close()
	node := Run(ctx, job).Node
	if node.Status != report.NodeOK && node.Status != report.NodeChanged && undo.HasChanges(dir) {
		node = Undo(context.WithoutCancel(ctx), job, node)
	}
	if err := job.discard(true); err != nil {
		node.Warnings = append(node.Warnings, diag.From(err)...)
	}
	return node
}
