package minion

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/status"

	pb "kmaster/proto/kmaster/v1"
)

var errCutOff = errors.New("no master has answered for as long as --confirm-within allows")

// conclude sees a job's result through to a master, or else the job's undo.
func (w *worker) conclude(ctx context.Context, job string, result *pb.Result) {
	if last := w.last; last != nil && last.Job == job {
		if last.Within > 0 && w.confirm(ctx, last) {
			return
		}
		if last.Undoing {
			result = w.undo(ctx, job)
		}
		if last.Undoing || last.Within > 0 {
			return // the minion is stopping
		}
		if last.Unasked != "" && w.self().OwesRestart() {
			w.settleSelf(ctx) // its own settings may be what cut it off
		}
	}
	w.deliver(ctx, job, result)
}

// resume takes up a wait for an acknowledgement, or an undo, that an earlier process did not finish.
// It runs before anything that needs a master.
func (w *worker) resume(ctx context.Context, kept map[string]*pb.Result) {
	last := w.last
	if last == nil || last.Within == 0 && !last.Undoing {
		return
	}
	if last.Within > 0 && last.Deadline.IsZero() {
		w.endApply(last.Job, last.result(), false)
	}
	delete(kept, last.Job)
	defer w.agenda.takeUp(last.Job)()
	w.conclude(ctx, last.Job, last.result())
}

// confirm reports whether a master has committed the job's result in time. If none will, it marks the job to be undone.
func (w *worker) confirm(ctx context.Context, last *undoable) bool {
	if w.self().OwesRestart() {
		w.settleSelf(ctx) // only the next process can show that it still reaches a master
	}
	timely, cancel := context.WithTimeout(ctx, min(time.Until(last.Deadline), last.Within)) // the clock may have been set back
	defer cancel()
	err := w.reportAnew(timely, &pb.ReportRequest{Job: last.Job, Result: last.result()})
	switch {
	case err == nil:
		last.Within = 0
		w.remember(last)
		w.forget(last.Job)
	case ctx.Err() != nil:
	case refused(err):
		last.Undoing, last.Unasked = true, "the node undid the job by itself, since the master refused its result: "+status.Convert(err).Message()
	default:
		last.Undoing, last.Unasked = true, fmt.Sprintf("the node undid the job by itself, since no master confirmed it within %s", last.Within)
	}
	return err == nil
}

// reportAnew uses a connection of its own, since a firewall may let the old one through and no other.
func (w *worker) reportAnew(ctx context.Context, request *pb.ReportRequest) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	conn, err := w.conn.Another(time.Second)
	if err != nil {
		return err
	}
	defer conn.Close()
	return persistOn(ctx, conn, func() error {
		_, err := pb.NewMinionServiceClient(conn).Report(ctx, request)
		return err
	})
}

// lifeline ends a run that has changed the node and then waits in vain for a master, as it may have cut itself off.
type lifeline struct {
	within time.Duration
	cut    func()
}

type lifelineKey struct{}

// withLifeline returns the context for a job's run, which ends with errCutOff if its lifeline is cut.
func (w *worker) withLifeline(ctx context.Context, job string, within time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if within > 0 {
		ctx = context.WithValue(ctx, lifelineKey{}, &lifeline{within, func() {
			if w.hasChanged(job) {
				cancel(errCutOff)
			}
		}})
	}
	return ctx, func() { cancel(nil) }
}

// awaitMaster starts the clock of the run's lifeline, if it has one, until over is called.
func awaitMaster(ctx context.Context) (over func() bool) {
	line, ok := ctx.Value(lifelineKey{}).(*lifeline)
	if !ok {
		return func() bool { return false }
	}
	return time.AfterFunc(line.within, line.cut).Stop
}
