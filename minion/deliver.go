package minion

import (
	"context"
	"time"

	"google.golang.org/grpc/status"

	"kmaster/internal/api/wire"
	"kmaster/minion/store/jobs"
	pb "kmaster/proto/kmaster/v1"
)

const firstResend, longestResend = time.Second, time.Minute

// unsentResults is those that a master has refused without saying that it will never want them. Its fault may pass, or
// it may be of a release that sends no codes. So they are sent again now and then, and other jobs do not wait for them.
type unsentResults struct {
	records map[string]*jobs.Record
	pause   time.Duration
	due     <-chan time.Time // nil while there are none
}

func (u *unsentResults) add(record *jobs.Record) {
	if len(u.records) == 0 {
		u.records, u.pause = map[string]*jobs.Record{}, 0
	}
	u.records[record.Job] = record
	if u.due == nil {
		u.pause = min(max(2*u.pause, firstResend), longestResend)
		u.due = time.After(u.pause)
	}
}

// deliver returns when a master has committed or refused the result, or the minion is stopping.
func (w *worker) deliver(ctx context.Context, record *jobs.Record) {
	graceful, cancel := withGrace(ctx)
	defer cancel()
	tries := 0
	err := retry(ctx, w.conn, func() error {
		_, err := w.api.Report(graceful, &pb.ReportRequest{Job: record.Job, Result: record.Result})
		tries++
		if tries == 3 && err != nil && !refused(err) { // a failover takes fewer
			w.Log.Warn("cannot deliver a result, and will keep trying", "job", record.Job, "error", status.Convert(err).Message())
		}
		return err
	})
	switch {
	case err == nil:
		w.markDelivered(record)
	case wire.CodeOf(err) == wire.ResultUnwanted:
		w.Log.Warn("the master refused a result", "job", record.Job, "error", status.Convert(err).Message())
		w.markDelivered(record)
	case refused(err):
		if w.unsent.records[record.Job] == nil {
			w.Log.Warn("the master refused a result, which is kept and sent again", "job", record.Job, "error", status.Convert(err).Message())
		}
		w.unsent.add(record)
	}
}

func (w *worker) deliverAgain(ctx context.Context) {
	w.unsent.due = nil
	for _, record := range w.unsent.records {
		w.finish(ctx, record)
	}
}

func (w *worker) markDelivered(record *jobs.Record) {
	delete(w.unsent.records, record.Job)
	if err := w.records.MarkDelivered(record); err != nil {
		w.Log.Error("cannot remove a delivered result", "job", record.Job, "error", err)
	}
}
