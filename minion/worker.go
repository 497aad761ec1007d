package minion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/status"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/wait"
	"kmaster/internal/salt/value"
	"kmaster/minion/drift"
	"kmaster/minion/store/jobs"
	"kmaster/minion/system/grains"
	pb "kmaster/proto/kmaster/v1"
)

// worker runs one job at a time, each at most once. A job's start is committed with the ticket of one claim, and only
// that ticket is ever given the work. It is never written down, so neither a later process nor a copy of the data folder
// has it. The job has a record from before it starts until a master has committed its end.
type worker struct {
	Daemon
	conn    *wire.Conn
	api     pb.MinionServiceClient
	mine    pb.MineServiceClient
	queue   *queue
	records *jobs.Store
	cache   *blob.Store
	drift   *drift.Monitor
	unsent  unsentResults

	claimed  *heldClaim     // of the current job, until its run has ended
	shutdown *shutdownWatch // of the current job; nil if the daemon has no machine
}

func (w *worker) run(ctx context.Context) {
	w.resume(ctx)
	w.settleOwnUnit(ctx)
	refresh := time.NewTimer(w.firstRefresh())
	defer refresh.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-refresh.C:
			refresh.Reset(w.refreshMine(ctx))
		case <-w.unsent.due:
			w.deliverAgain(ctx)
		case <-w.queue.offered:
			w.runQueue(ctx)
		}
	}
}

func (w *worker) runQueue(ctx context.Context) {
	for job, ok := w.queue.next(); ok && ctx.Err() == nil; job, ok = w.queue.next() {
		if record := w.perform(ctx, job); record != nil {
			wait.Signal(w.queue.ended)
			w.finish(ctx, record)
			w.settleOwnUnit(ctx)
		}
	}
	if w.Idle != nil {
		w.Idle()
	}
}

// resume finishes the jobs of an earlier process. One that may have to be undone comes first, since that needs no master.
func (w *worker) resume(ctx context.Context) {
	var ended []*jobs.Record
	for _, record := range w.records.All() {
		if record.Phase == jobs.Running {
			w.end(record, record.Result, false)
		}
		switch record.Phase {
		case jobs.Rebooting, jobs.Confirming, jobs.Undoing:
			w.queue.setCurrent(&pb.Heartbeat{Job: record.Job})
			w.finish(ctx, record)
			w.queue.setCurrent(nil)
		case jobs.Ended:
			ended = append(ended, record)
		}
	}
	for _, record := range ended {
		w.finish(ctx, record)
	}
}

// nodeGrains is the grains as they were gathered for one job.
type nodeGrains struct {
	values *value.Dict
	err    error // it fails an apply only: an enrolled node stays within reach of exec, by which its file can be mended
}

// perform claims and runs a job. It returns nil if the job is no longer this node's to run.
func (w *worker) perform(ctx context.Context, job string) *jobs.Record {
	w.claimed = &heldClaim{conn: w.conn, api: w.api}
	defer func() { w.claimed = nil }()
	work, found, _ := w.claim(ctx, job, 0) // it has logged a refusal
	w.queue.pause.Store(int64(work.GetProgressPause().AsDuration()))
	if work.GetWork() == nil || work.GetUndo() != nil || work.GetFailure() != nil {
		return w.performWork(ctx, job, work, found)
	}
	ctx, ended := w.watchShutdown(ctx)
	defer ended()
	record := w.performWork(ctx, job, work, found)
	if record != nil && !work.GetApply().GetDryRun() && !work.GetCall().GetCall().GetDryRun() {
		w.holdForShutdown(record)
	}
	return record
}

func (w *worker) performWork(ctx context.Context, job string, work *pb.ClaimResponse, found nodeGrains) *jobs.Record {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	w.claimed.stopRun = stop
	switch {
	case work.GetApply() != nil:
		return w.apply(ctx, job, work.GetApply(), found)
	case work.GetExec() != nil:
		return w.exec(ctx, job, work.GetExec())
	case work.GetCall() != nil:
		return w.call(ctx, job, work.GetCall(), found)
	case work.GetCopy() != nil:
		return w.copyFile(ctx, job, work.GetCopy())
	case work.GetUndo() != nil:
		return w.undoAsAsked(ctx, job)
	case work.GetFailure() != nil:
		return cmp.Or(w.unsent.records[job], notRun(job, work.GetFailure())) // the true result must not be replaced
	}
	return nil
}

// claim awaits its answer even as the minion stops, since no later process can take up a claim that was committed.
func (w *worker) claim(ctx context.Context, job string, afterReboot uint32) (work *pb.ClaimResponse, found nodeGrains, err error) {
	request := &pb.ClaimRequest{Job: job, Ticket: rand.Uint64(), AfterReboot: afterReboot}
	found.values, found.err = w.loadGrains()
	if found.err == nil {
		request.Grains, found.err = wire.EncodeGrains(found.values)
	}
	if found.err != nil {
		request.Grains = nil
	} else {
		found.err = grains.RefuseAssigned(w.GrainsFile)
	}
	graceful, cancel := withGrace(ctx)
	defer cancel()
	err = retry(ctx, w.conn, func() (err error) {
		sent := time.Now()
		work, err = w.api.Claim(graceful, request)
		w.claimed.note(request, sent, work)
		return err
	})
	if refused(err) {
		w.Log.Warn("the master refused a claim", "job", job, "error", status.Convert(err).Message())
	}
	return work, found, err
}

// begin stores the record of a job that is about to run. If it reports false, the job must not run, and has ended.
func (w *worker) begin(ctx context.Context, record *jobs.Record) bool {
	if ctx.Err() != nil {
		*record = *notRun(record.Job, wire.Failure(report.NodeInterrupted, errors.New("the minion was stopped as the job began, and nothing was run")))
		return false
	}
	if err := w.records.Add(record); err != nil {
		*record = *notRun(record.Job, unrecordable(err))
		return false
	}
	if err := w.claimed.confirm(ctx); err != nil {
		w.Log.Warn("a job was not begun", "job", record.Job, "error", err)
		w.end(record, wire.Failure(report.NodeInterrupted, err), false)
		return false
	}
	return true
}

// end stores the result of a job's run. If the job needs confirmation, that starts the wait for it, which is over at once
// for a run that has waited as long already.
func (w *worker) end(record *jobs.Record, result *pb.Result, cutOff bool) {
	record.Phase, record.Result = jobs.Ended, result
	record.Changed = record.Undoable && w.hasChanged(record.Job)
	if record.Changed && record.ConfirmWithin > 0 {
		record.Phase, record.Deadline = jobs.Confirming, time.Now()
		if !cutOff {
			record.Deadline = record.Deadline.Add(record.ConfirmWithin)
		}
	}
	w.save(record)
}

// finish takes a job that has run through its remaining phases. If the minion stops meanwhile, the next process goes on.
func (w *worker) finish(ctx context.Context, record *jobs.Record) {
	for record.Phase == jobs.Rebooting {
		// A minion that is stopping still tells a master of the shutdown.
		w.reboot(ctx, record)
		if ctx.Err() != nil && record.Phase == jobs.Rebooting {
			return
		}
	}
	if record.Phase == jobs.Confirming {
		w.confirm(ctx, record)
	}
	if record.Phase == jobs.Undoing {
		w.undo(ctx, record)
	}
	if record.Phase == jobs.Ended {
		if record.UndoReason != "" && w.ownUnit().RestartIsPending() {
			w.settleOwnUnit(ctx) // its own settings may be what cut it off
		}
		w.deliver(ctx, record)
	}
}

// save stores a step that must go ahead even on a full disk.
func (w *worker) save(record *jobs.Record) {
	if err := w.records.Save(record); err != nil {
		w.Log.Error("cannot keep the result on disk", "job", record.Job, "error", err)
	}
}

// notRun returns the record of a job of which nothing was done. It need not be stored.
func notRun(job string, result *pb.Result) *jobs.Record {
	return &jobs.Record{Job: job, Phase: jobs.Ended, Result: result}
}

func unrecordable(err error) *pb.Result {
	return wire.Failure(report.NodeFailed, fmt.Errorf("nothing was run, because the node cannot record the job: %w", err))
}

// failed returns the report of a job that could not go on.
func failed(ctx context.Context, err error) report.Node {
	if ctx.Err() != nil {
		return report.Node{Status: report.NodeInterrupted, Errors: diag.List{{Message: "the minion was stopped in mid-job"}}}
	}
	return report.Node{Status: report.NodeFailed, Errors: diag.From(err)}
}
