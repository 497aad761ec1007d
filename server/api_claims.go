package server

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

const (
	// progressRate is how many reports of progress a job's nodes may send in a second, all together. Nobody can read more.
	progressRate = 200
	// claimCheck is how often a slow claim looks whether its task is still open. Waking every claim at each change of
	// its job would cost the square of the fleet.
	claimCheck = 200 * time.Millisecond
)

// Claim answers with an undo or with the job's work. A job that cannot start just then is offered anew when it can.
func (a *minionAPI) Claim(ctx context.Context, request *pb.ClaimRequest) (response *pb.ClaimResponse, err error) {
	node := caller(ctx)
	a.dispatcher.Answered(node)
	if _, task := a.store.Task(request.Job, node); fsm.IsUndo(task) || a.store.OwesUndo(request.Job, node) {
		response, err = a.claimUndo(ctx, task, request.Ticket)
	} else {
		response, err = a.claimWork(ctx, node, request)
	}
	if job, task := a.store.Task(request.Job, node); err == nil && fsm.Status(task) == report.NodePending && job.Spec.GetPing() == nil {
		a.dispatcher.Reoffer(job.Id, node)
	}
	return response, err
}

// claimWork gives the work only to the ticket that the start was committed with. That holds however far this master lags,
// however often a claim is repeated, and whichever masters two processes of one node ask.
func (a *minionAPI) claimWork(ctx context.Context, node string, request *pb.ClaimRequest) (*pb.ClaimResponse, error) {
	ours := func(task *storepb.Task) bool {
		return fsm.Status(task) == report.NodeRunning && task.Ticket == request.Ticket && !fsm.IsUndo(task)
	}
	job, task := a.store.Task(request.Job, node)
	pending := fsm.Status(task) == report.NodePending
	if !a.store.Offered(request.Job, node) || job.GetSpec().GetPing() != nil || !pending && !ours(task) {
		return &pb.ClaimResponse{}, nil
	}
	wanted, stop := wait.While(ctx, claimCheck, func() bool {
		_, task := a.store.Task(job.Id, node)
		return fsm.Status(task) == report.NodePending || ours(task)
	})
	defer stop()
	work, err := a.prepare(assign.ForClaim(wanted, job.Id), job, node, request.Grains)
	if wanted.Err() != nil && ctx.Err() == nil {
		return &pb.ClaimResponse{}, nil
	}
	if err == nil {
		err = wire.FitMinion(ctx, work)
	}
	if ctx.Err() != nil || errors.Is(err, cluster.ErrNotCommitted) {
		return nil, errors.Join(ctx.Err(), err)
	}
	if err != nil {
		work = &pb.ClaimResponse{Work: &pb.ClaimResponse_Failure{Failure: wire.Failure(report.NodeFailed, err)}}
	}
	// Each of these needs a quorum, so a master that was cut off while it evaluated the pillar releases none.
	switch {
	case !pending:
		err = a.store.Sync(ctx)
	case work.GetFailure() != nil:
		err = a.dispatcher.EndUnstarted(ctx, job.Id, node, work.GetFailure())
	default:
		err = a.dispatcher.Start(ctx, job.Id, node, request.Ticket)
	}
	if _, task = a.store.Task(job.Id, node); err != nil || !ours(task) {
		return &pb.ClaimResponse{}, err
	}
	work.ProgressPause = durationpb.New(time.Duration(a.store.InTurn(job.Id).Open) * time.Second / progressRate)
	return work, nil
}
