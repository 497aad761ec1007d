package minion

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/status"

	"kmaster/minion/store/jobs"
	pb "kmaster/proto/kmaster/v1"
)

// confirm delivers the result of a job with --confirm-within. If no master commits it in time, the job is to be undone.
func (w *worker) confirm(ctx context.Context, record *jobs.Record) {
	if w.ownUnit().RestartIsPending() {
		w.settleOwnUnit(ctx) // only the next process can show that it still reaches a master
	}
	timely, cancel := context.WithTimeout(ctx, min(time.Until(record.Deadline), record.ConfirmWithin)) // the clock may have been set back
	defer cancel()
	err := w.reportOnNewConnection(timely, &pb.ReportRequest{Job: record.Job, Result: record.Result})
	switch {
	case err == nil:
		w.markDelivered(record)
	case ctx.Err() != nil:
	case refused(err):
		record.Phase, record.UndoReason = jobs.Undoing, "the node undid the job by itself, since the master refused its result: "+status.Convert(err).Message()
	default:
		record.Phase, record.UndoReason = jobs.Undoing, fmt.Sprintf("the node undid the job by itself, since no master confirmed it within %s", record.ConfirmWithin)
	}
}

// reportOnNewConnection does not trust the old one, since a firewall may let that through and no other.
func (w *worker) reportOnNewConnection(ctx context.Context, request *pb.ReportRequest) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	conn, err := w.conn.Another(time.Second)
	if err != nil {
		return err
	}
	defer conn.Close()
	return retry(ctx, conn, func() error {
		_, err := pb.NewMinionServiceClient(conn).Report(ctx, request)
		return err
	})
}
