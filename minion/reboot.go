package minion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/wait"
	"kmaster/minion/engine"
	"kmaster/minion/state"
	"kmaster/minion/store/jobs"
	pb "kmaster/proto/kmaster/v1"
)

// This file takes a job through its phase Rebooting: it tells a master, starts the reboot, and goes on in the next boot.

const (
	shutdownPoll = 250 * time.Millisecond
	// cancelledAfter is how many polls in a row must find no shutdown, since one may miss it as logind hands it to systemd.
	cancelledAfter = 8
)

var errShutdownCancelled = errors.New("the shutdown that the job was waiting for has been cancelled")

// rebootsOf says how a job's run deals with reboots.
func (w *worker) rebootsOf(record *jobs.Record, automatic bool) engine.Reboots {
	machine := w.machine()
	if machine == nil {
		return engine.Reboots{Refusal: "this minion cannot reboot its machine"}
	}
	reboots := engine.Reboots{Allowed: true, BootID: machine.ID, Shutdown: w.shutdown}
	switch {
	case automatic:
		reboots.Refusal = "a job that the master has started by itself never does that. Run an apply"
	case record.Reboot.Number >= wire.MaxReboots:
		reboots.Refusal = fmt.Sprintf("the job has rebooted it %d times, which is the limit", wire.MaxReboots)
	case machine.ID() == "":
		reboots.Refusal = "it has no boot ID by which to tell that it has had one"
	}
	return reboots
}

// rebootFor returns the reboot that a function has asked for or, if that is nil, the shutdown that is under way.
func (w *worker) rebootFor(asked *state.Reboot) jobs.Reboot {
	if asked == nil {
		return jobs.Reboot{Due: cmp.Or(w.shutdown.due(), time.Now()), Timeout: wire.DefaultRebootTimeout}
	}
	return jobs.Reboot{Asked: true, Due: time.Now().Add(asked.Delay), Timeout: asked.Timeout}
}

// beginReboot stores the phase. The record has the result so far.
func (w *worker) beginReboot(record *jobs.Record, reboot jobs.Reboot) {
	reboot.Number, reboot.Boot = record.Reboot.Number+1, w.machine().ID()
	record.Phase, record.Reboot = jobs.Rebooting, reboot
	w.save(record)
}

// reboot ends the phase, unless the minion stops, as it does when the node shuts down.
func (w *worker) reboot(ctx context.Context, record *jobs.Record) {
	var failure error
	if machine := w.machine(); machine != nil && machine.ID() == record.Reboot.Boot {
		done := int(record.Result.GetCounts().GetTotal())
		w.queue.progress(done, done+1, "rebooting")
		if err := w.announceReboot(ctx, record); err != nil && ctx.Err() == nil {
			w.endUnannounced(record, err)
			return
		}
		failure = w.awaitShutdown(ctx, record)
		if ctx.Err() != nil {
			return
		}
	}
	if errors.Is(failure, errShutdownCancelled) {
		amend(record, func(node *report.Node) { node.Warnings = append(node.Warnings, diag.From(failure)...) })
		failure = nil
	}
	if record.Reboot.Checkpoint != nil {
		w.resumeApply(ctx, record, failure)
		return
	}
	if failure != nil {
		failReboot(record, failure)
	}
	w.end(record, record.Result, false)
}

// announceReboot has a master hold the node's turn. It fails only if the job should not wait for the shutdown.
func (w *worker) announceReboot(ctx context.Context, record *jobs.Record) error {
	reboot := &record.Reboot
	err := w.sendReboot(ctx, record)
	if err == nil && reboot.Asked && !reboot.Started && time.Until(reboot.Due) > 0 {
		if err = wait.Sleep(ctx, min(time.Until(reboot.Due), wire.MaxRebootDelay)); err == nil {
			err = w.sendReboot(ctx, record) // the job may have ended meanwhile
		}
	}
	if reboot.Asked && !reboot.Started || !reboot.Asked && reboot.Checkpoint == nil && refused(err) {
		return err
	}
	if err != nil {
		w.Log.Warn("cannot tell a master of the shutdown", "job", record.Job, "error", status.Convert(err).Message())
	}
	return nil
}

func (w *worker) sendReboot(ctx context.Context, record *jobs.Record) error {
	ctx, cancel := context.WithTimeout(ctx, min(cmp.Or(record.ConfirmWithin, masterTimeout), masterTimeout))
	defer cancel()
	graceful, cancelGraceful := withGrace(ctx)
	defer cancelGraceful()
	delay := min(max(time.Until(record.Reboot.Due), 0), wire.MaxRebootDelay).Round(time.Second)
	request := &pb.AnnounceRebootRequest{Job: record.Job, Number: record.Reboot.Number, Within: durationpb.New(delay + record.Reboot.Timeout)}
	return retry(ctx, w.conn, func() error {
		_, err := w.api.AnnounceReboot(graceful, request)
		if code := status.Code(err); code == codes.Unimplemented || code == codes.PermissionDenied {
			return status.Error(codes.FailedPrecondition, "this master cannot wait for a reboot: upgrade it")
		}
		return err
	})
}

// endUnannounced ends a job that no master will wait for.
func (w *worker) endUnannounced(record *jobs.Record, err error) {
	why := status.Convert(err).Message()
	if !record.Reboot.Asked {
		amend(record, func(node *report.Node) {
			node.Warnings = append(node.Warnings, diag.Problem{Message: "the node is shutting down, and the job does not wait for it: " + why})
		})
		w.end(record, record.Result, false)
		return
	}
	failReboot(record, errors.New("the node was not rebooted, and nothing more was run, because no master holds its turn: "+why))
	w.end(record, record.Result, !refused(err))
}

// awaitShutdown returns when the minion stops, or else says why the node is not going down.
func (w *worker) awaitShutdown(ctx context.Context, record *jobs.Record) error {
	if record.Reboot.Asked && !record.Reboot.Started && ctx.Err() == nil {
		if err := w.startReboot(ctx, record); err != nil {
			return fmt.Errorf("the node was not rebooted: %w", err)
		}
	}
	machine, reboot, misses := w.machine(), record.Reboot, 0
	for wait.Sleep(ctx, shutdownPoll) == nil {
		misses++
		if !machine.Scheduled().IsZero() || machine.ShuttingDown(ctx) {
			misses = 0
		}
		// At half the time a master still waits, so the state can fail like any other.
		switch late := time.Since(reboot.Due); {
		case !reboot.Asked && misses >= cancelledAfter:
			return errShutdownCancelled
		case late > reboot.Timeout, late > reboot.Timeout/2 && !machine.ShuttingDown(ctx):
			return fmt.Errorf("the node has not shut down within %s", late.Round(time.Second))
		}
	}
	return nil
}

func (w *worker) startReboot(ctx context.Context, record *jobs.Record) error {
	record.Reboot.Started, record.Reboot.Due = true, time.Now()
	if err := w.records.Save(record); err != nil {
		return fmt.Errorf("it cannot record the job: %w", err)
	}
	w.Log.Info("rebooting", "job", record.Job)
	if err := w.machine().Reboot(context.WithoutCancel(ctx)); err != nil && !w.machine().ShuttingDown(ctx) {
		return err
	}
	return nil
}

// failReboot fails the state that has asked for the reboot, or else the node.
func failReboot(record *jobs.Record, err error) {
	amend(record, func(node *report.Node) {
		node.Status = report.NodeFailed
		if last := len(node.States) - 1; record.Reboot.Asked && last >= 0 {
			node.States[last].Status, node.States[last].Comment = report.Failed, err.Error()
		} else {
			node.Errors = append(node.Errors, diag.From(err)...)
		}
	})
}

// amend changes the report in a record's result.
func amend(record *jobs.Record, change func(*report.Node)) {
	node := wire.DecodeResult(record.Result)
	change(&node)
	changed, result := wire.EncodeResult(node), proto.CloneOf(record.Result)
	result.Status, result.Counts, result.Detail = changed.Status, changed.Counts, changed.Detail
	record.Result = result
}
