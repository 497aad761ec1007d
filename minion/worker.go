package minion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/wait"
	"kmaster/minion/store/outbox"
	"kmaster/minion/system/grains"
	pb "kmaster/proto/kmaster/v1"
)

// farewell is how long a stopping minion tries to deliver its last result. After that it stays in the outbox.
const farewell = 2 * time.Second

// worker runs one job at a time, each at most once. A job's start is committed with the ticket of one claim, and only
// that ticket is ever given the work. It is never written down, so neither a later process nor a copy of the data folder
// has it. The job is in the outbox from before it starts until a master has committed its end.
type worker struct {
	Daemon
	conn   *wire.Conn
	api    pb.MinionServiceClient
	agenda *agenda
	outbox outbox.Outbox
	cache  *blob.Store
	last   *undoable // nil unless the last real apply can be undone
}

func (w *worker) run(ctx context.Context, kept map[string]*pb.Result) {
	w.resume(ctx, kept)
	for job, result := range kept {
		w.conclude(ctx, job, result)
	}
	w.settleSelf(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.agenda.offered:
		}
		for job, ok := w.agenda.next(); ok && ctx.Err() == nil; job, ok = w.agenda.next() {
			if result := w.perform(ctx, job); result != nil {
				wait.Signal(w.agenda.ended)
				w.conclude(ctx, job, result)
				w.settleSelf(ctx)
			}
		}
		if w.Idle != nil {
			w.Idle()
		}
	}
}

// perform claims and runs a job. It returns nil if the job is no longer this node's to run.
func (w *worker) perform(ctx context.Context, job string) *pb.Result {
	request := &pb.ClaimRequest{Job: job, Ticket: rand.Uint64()}
	found, unfit := grains.Load(w.ID, w.GrainsFile)
	if unfit == nil {
		if request.Grains, unfit = wire.EncodeGrains(found); unfit != nil {
			request.Grains = nil
		}
	}
	// An enrolled node stays within reach of exec, by which its file can be mended.
	unfit = cmp.Or(unfit, grains.RefuseAssigned(w.GrainsFile))
	work := w.claim(ctx, request)
	w.agenda.pause.Store(int64(work.GetProgressPause().AsDuration()))
	switch {
	case work.GetUndo() != nil:
		return w.undo(ctx, job)
	case work.GetApply() == nil && work.GetExec() == nil:
		return work.GetFailure()
	case ctx.Err() != nil:
		return wire.Failure(report.NodeInterrupted, errors.New("the minion was stopped as the job began, and nothing was run"))
	}
	err := w.outbox.Begin(job)
	if err == nil {
		err = w.beginApply(job, work.GetApply())
	}
	if err != nil {
		return wire.Failure(report.NodeFailed, fmt.Errorf("nothing was run, because the node cannot record the job: %w", err))
	}
	ctx, release := w.withLifeline(ctx, job, work.GetApply().GetConfirmWithin().AsDuration())
	defer release()

	var node report.Node
	upkeep := &pb.Upkeep{HasPillar: wire.DictLen(work.GetApply().GetPillar()) > 0}
	switch {
	case work.GetExec() != nil:
		node = w.exec(ctx, work.GetExec())
	case unfit != nil:
		node = failed(ctx, unfit)
	default:
		node = w.apply(ctx, job, work.GetApply(), found, upkeep)
	}
	w.Log.Info("job ended", "job", job, "status", node.Status)
	result := wire.EncodeResult(node)
	result.Upkeep = upkeep
	w.endApply(job, result, errors.Is(context.Cause(ctx), errCutOff))
	w.keep(job, result)
	return result
}

func (w *worker) keep(job string, result *pb.Result) {
	if err := w.outbox.Put(job, result); err != nil {
		w.Log.Error("cannot keep the result on disk", "job", job, "error", err)
	}
}

// claim awaits its answer even as the minion stops, since no later process can take up a claim that was committed.
func (w *worker) claim(ctx context.Context, request *pb.ClaimRequest) (work *pb.ClaimResponse) {
	lingering, cancel := linger(ctx)
	defer cancel()
	err := w.persist(ctx, func() (err error) {
		work, err = w.api.Claim(lingering, request)
		return err
	})
	if refused(err) {
		w.Log.Warn("the master refused a claim", "job", request.Job, "error", status.Convert(err).Message())
	}
	return work
}

// linger returns a context that ends a little after ctx.
func linger(ctx context.Context) (context.Context, func()) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(farewell, cancel) })
	return lingering, func() { stop(); cancel() }
}

// deliver returns when the result is committed, or refused for good, or the minion is stopping.
func (w *worker) deliver(ctx context.Context, job string, result *pb.Result) {
	lingering, cancel := linger(ctx)
	defer cancel()
	tries := 0
	err := w.persist(ctx, func() error {
		_, err := w.api.Report(lingering, &pb.ReportRequest{Job: job, Result: result})
		tries++
		if tries == 3 && err != nil && !refused(err) { // a failover takes fewer
			w.Log.Warn("cannot deliver a result, and will keep trying", "job", job, "error", status.Convert(err).Message())
		}
		return err
	})
	if refused(err) {
		w.Log.Warn("the master refused a result", "job", job, "error", status.Convert(err).Message())
	} else if err != nil {
		return
	}
	w.forget(job)
}

func (w *worker) forget(job string) {
	if err := w.outbox.Remove(job); err != nil {
		w.Log.Error("cannot remove a delivered result", "job", job, "error", err)
	}
}

// refused reports whether a master has heard a call and will never accept it.
func refused(err error) bool { return status.Code(err) == codes.FailedPrecondition }

// persist makes a call, and repeats it until it succeeds or is refused, or ctx ends. The link logs outages.
func (w *worker) persist(ctx context.Context, call func() error) error {
	return persistOn(ctx, w.conn, call)
}

func persistOn(ctx context.Context, conn *wire.Conn, call func() error) error {
	over := func() bool { return false }
	defer func() { over() }()
	for pause, first := new(backoff), true; ; first = false {
		err := call()
		if _, remote := status.FromError(err); err == nil || !remote || refused(err) {
			return err
		}
		if first {
			over = awaitMaster(ctx)
		}
		if pause.wait(ctx) != nil || conn.Ready(ctx, nil) != nil {
			return err
		}
	}
}
