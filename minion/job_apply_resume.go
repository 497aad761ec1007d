package minion

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/minion/engine"
	"kmaster/minion/store/jobs"
	minionpb "kmaster/proto/kmaster/minion/v1"
	pb "kmaster/proto/kmaster/v1"
)

// resumption is the part of an apply that came before a reboot.
type resumption struct {
	checkpoint *engine.Checkpoint // nil if there was none
	report     report.Node
	renewal    *timestamppb.Timestamp // when the first of its certificates falls due
	mine       map[string]*pb.Value
}

// resumeApply goes on with an apply after its reboot, or after the failure of that. The node has kept no pillar, so it
// claims the work again.
func (w *worker) resumeApply(ctx context.Context, record *jobs.Record, failure error) {
	timely := ctx
	if record.ConfirmWithin > 0 {
		var cancel context.CancelFunc
		timely, cancel = context.WithTimeout(ctx, record.ConfirmWithin)
		defer cancel()
	}
	work, found, err := w.claim(timely, record.Job, record.Reboot.Number)
	if work == nil && ctx.Err() != nil {
		return
	}
	if work.GetApply() == nil {
		cutOff := work == nil && !refused(err) && timely.Err() != nil
		w.endUnresumed(record, failure, whyNotResumed(work, err, cutOff), cutOff)
		return
	}
	assignment, stored := work.GetApply(), record.Reboot.Checkpoint
	assignment.NewSetKeys = slices.DeleteFunc(assignment.NewSetKeys, func(key string) bool { return !slices.Contains(stored.UnreadSetKeys, key) })
	earlier := resumption{
		report: wire.DecodeResult(record.Result), checkpoint: decodeCheckpoint(stored), renewal: record.Result.Upkeep.GetRenewal(), mine: stored.Mine,
	}
	earlier.checkpoint.Asked = record.Reboot.Asked
	if record.Reboot.Asked {
		earlier.checkpoint.Failure = failure
	} else {
		earlier.report.Errors = append(earlier.report.Errors, diag.From(failure)...)
	}
	record.Phase, record.Reboot = jobs.Running, jobs.Reboot{Number: record.Reboot.Number}
	amend(record, func(node *report.Node) {
		node.Errors = append(node.Errors, diag.Problem{Message: "the minion or its machine stopped in mid-job after these states, so more of the job may have been done"})
	})
	w.save(record)
	ctx, ended := w.watchShutdown(ctx)
	defer ended()
	w.continueApply(ctx, record, assignment, found, earlier)
	w.holdForShutdown(record)
}

func whyNotResumed(work *pb.ClaimResponse, err error, cutOff bool) error {
	switch {
	case cutOff:
		return errCutOff
	case work.GetFailure() != nil:
		return wire.DecodeResult(work.GetFailure()).Errors.Err()
	case err != nil:
		return errors.New(status.Convert(err).Message())
	}
	return errors.New("the job no longer waits for this node")
}

// endUnresumed ends an apply with the states that ran before its reboot.
func (w *worker) endUnresumed(record *jobs.Record, failure, why error, cutOff bool) {
	amend(record, func(node *report.Node) {
		node.Errors = append(node.Errors, diag.From(fmt.Errorf("the run did not go on after the reboot: %w", why))...)
	})
	if failure != nil {
		failReboot(record, failure)
	}
	w.end(record, record.Result, cutOff)
}

func encodeCheckpoint(stop *engine.Stop, unreadSetKeys []string) *minionpb.Checkpoint {
	stored := &minionpb.Checkpoint{RecheckGuards: stop.Asked != nil && stop.Asked.RecheckGuards, UnreadSetKeys: unreadSetKeys}
	for _, one := range stop.Finished {
		stored.States = append(stored.States, &minionpb.FinishedState{
			Id: one.ID, Name: one.Name, Status: string(one.Status), Changed: one.Changed, Gated: one.Gated,
		})
	}
	return stored
}

func decodeCheckpoint(stored *minionpb.Checkpoint) *engine.Checkpoint {
	checkpoint := &engine.Checkpoint{RecheckGuards: stored.RecheckGuards}
	for _, one := range stored.States {
		checkpoint.Finished = append(checkpoint.Finished, engine.Finished{
			ID: one.Id, Name: one.Name, Status: report.StateStatus(one.Status), Changed: one.Changed, Gated: one.Gated,
		})
	}
	return checkpoint
}
