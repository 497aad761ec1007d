package api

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
	"kmaster/server/auth"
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
func (s *minionService) Claim(ctx context.Context, request *pb.ClaimRequest) (response *pb.ClaimResponse, err error) {
	node := auth.Caller(ctx)
	s.dispatcher.Answered(node)
	if request.AfterReboot > 0 {
		return s.claimAfterReboot(ctx, node, request)
	}
	if request.Confirm {
		return s.confirmClaim(ctx, node, request)
	}
	if _, task := s.store.Task(request.Job, node); fsm.IsUndo(task) || s.store.HasPendingUndo(request.Job, node) {
		response, err = s.claimUndo(ctx, task, request.Ticket)
	} else {
		response, err = s.claimWork(ctx, node, request)
	}
	if job, task := s.store.Task(request.Job, node); err == nil && fsm.Status(task) == report.NodePending && fsm.NeedsClaim(job.Spec) {
		s.dispatcher.Reoffer(job.Id, node)
	}
	return response, err
}

// claimWork gives the work only to the ticket that the start was committed with. That holds however far this master lags,
// however often a claim is repeated, and whichever masters two processes of one node ask.
func (s *minionService) claimWork(ctx context.Context, node string, request *pb.ClaimRequest) (*pb.ClaimResponse, error) {
	ours := func(task *storepb.Task) bool { return fsm.IsClaimedWith(task, request.Ticket) }
	job, task := s.store.Task(request.Job, node)
	pending := fsm.Status(task) == report.NodePending
	if !s.store.Offered(request.Job, node) || !fsm.NeedsClaim(job.GetSpec()) || !pending && !ours(task) {
		return &pb.ClaimResponse{}, nil
	}
	wanted, stop := wait.While(ctx, claimCheck, func() bool {
		_, task := s.store.Task(job.Id, node)
		return fsm.Status(task) == report.NodePending || ours(task)
	})
	defer stop()
	given, err := s.assignTo(assign.ForClaim(wanted, job.Id), job, node, request.Grains)
	if wanted.Err() != nil && ctx.Err() == nil {
		return &pb.ClaimResponse{}, nil
	}
	if err == nil {
		err = wire.FitMinion(ctx, given)
	}
	if ctx.Err() != nil || errors.Is(err, cluster.ErrNotCommitted) {
		return nil, errors.Join(ctx.Err(), err)
	}
	if err != nil {
		given = &pb.ClaimResponse{Work: &pb.ClaimResponse_Failure{Failure: wire.Failure(report.NodeFailed, err)}}
	}
	// Each of these needs a quorum, so a master that was cut off while it evaluated the pillar releases none.
	if pending && given.GetFailure() != nil {
		err = s.dispatcher.EndUnstarted(ctx, job.Id, node, given.GetFailure())
	} else {
		err = s.dispatcher.Start(ctx, job.Id, node, request.Ticket)
	}
	if _, task = s.store.Task(job.Id, node); err != nil || !ours(task) {
		return &pb.ClaimResponse{}, err
	}
	given.ProgressPause = durationpb.New(time.Duration(s.store.InTurn(job.Id).Open) * time.Second / progressRate)
	given.BeginWithin = s.beginWithin()
	return given, nil
}

// confirmClaim starts a task's deadline anew. It goes through the log, so the leader's giving up comes before it or not at all.
func (s *minionService) confirmClaim(ctx context.Context, node string, request *pb.ClaimRequest) (*pb.ClaimResponse, error) {
	ours := func() bool {
		_, task := s.store.Task(request.Job, node)
		return fsm.IsClaimedWith(task, request.Ticket)
	}
	if !ours() {
		return &pb.ClaimResponse{}, nil
	}
	if err := s.dispatcher.Start(ctx, request.Job, node, request.Ticket); err != nil || !ours() {
		return &pb.ClaimResponse{}, err
	}
	return &pb.ClaimResponse{BeginWithin: s.beginWithin()}, nil
}

// beginWithin leaves half of the time for the node's last look at its clock to lead to the work's start.
func (s *minionService) beginWithin() *durationpb.Duration {
	return durationpb.New(s.dispatcher.LostAfter / 2)
}

// assignTo takes the grains that come with a claim, and returns what the node is to do.
func (s *minionService) assignTo(ctx context.Context, job *storepb.Job, node string, grains []byte) (*pb.ClaimResponse, error) {
	if err := duplicatesError(node, s.dispatcher.AwaitDuplicates(ctx, node)); err != nil {
		return nil, err
	}
	if err := s.updateGrains(node, grains); err != nil {
		return nil, err
	}
	return s.jobs.Assign(ctx, job, node)
}

// claimUndo answers a claim of a job that the node is to undo. An undo can be repeated, so any ticket gets it.
func (s *minionService) claimUndo(ctx context.Context, task *storepb.Task, ticket uint64) (*pb.ClaimResponse, error) {
	if fsm.Status(task) == report.NodePending {
		if err := s.dispatcher.Start(ctx, task.Job, task.Node, ticket); err != nil {
			return nil, err
		}
	}
	_, task = s.store.Task(task.Job, task.Node)
	if fsm.IsUndo(task) && fsm.Status(task) == report.NodeRunning || s.store.HasPendingUndo(task.GetJob(), task.GetNode()) {
		return &pb.ClaimResponse{Work: &pb.ClaimResponse_Undo{Undo: &pb.Undo{}}}, nil
	}
	return &pb.ClaimResponse{}, nil
}
