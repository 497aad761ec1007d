package api

import (
	"context"
	"errors"
	"fmt"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
	"kmaster/server/auth"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

// AnnounceReboot has a job wait for the node until a deadline. A node can hold only its own task, a bounded number of times.
func (s *minionService) AnnounceReboot(ctx context.Context, request *pb.AnnounceRebootRequest) (*pb.AnnounceRebootResponse, error) {
	const longest = wire.MaxRebootDelay + wire.MaxRebootTimeout
	if within := request.Within.AsDuration(); within <= 0 || within > longest {
		return nil, fmt.Errorf("a reboot needs a deadline of more than 0 and at most %s", longest)
	}
	return &pb.AnnounceRebootResponse{}, s.commitReboot(&storepb.RebootTask{
		Job: request.Job, Node: auth.Caller(ctx), Number: request.Number, Within: request.Within,
	})
}

// commitReboot writes nothing for a repeat or a refusal.
func (s *minionService) commitReboot(reboot *storepb.RebootTask) error {
	_, task := s.store.Task(reboot.Job, reboot.Node)
	if news, err := fsm.CheckReboot(task, reboot); !news {
		return err
	}
	return s.store.Commit(&storepb.Command{Change: &storepb.Command_RebootTask{RebootTask: reboot}})
}

// claimAfterReboot gives a node the work of its running task again. As with a first claim, only one ticket gets it.
func (s *minionService) claimAfterReboot(ctx context.Context, node string, request *pb.ClaimRequest) (*pb.ClaimResponse, error) {
	back := &storepb.RebootTask{Job: request.Job, Node: node, Number: request.AfterReboot, Ticket: request.Ticket}
	job, task := s.store.Task(request.Job, node)
	if _, err := fsm.CheckReboot(task, back); err != nil {
		return nil, err
	}
	given, err := s.assignAgain(assign.ForClaim(ctx, job.Id), job, node, request.Grains)
	if err == nil {
		err = wire.FitMinion(ctx, given)
	}
	if ctx.Err() != nil || errors.Is(err, cluster.ErrNotCommitted) {
		return nil, errors.Join(ctx.Err(), err)
	}
	if err != nil {
		given = &pb.ClaimResponse{Work: &pb.ClaimResponse_Failure{Failure: wire.Failure(report.NodeFailed, err)}}
	}
	if err := s.commitReboot(back); err != nil {
		return nil, err
	}
	return given, s.store.Sync(ctx) // a repeat has committed nothing, and a master that is cut off must release no pillar
}

func (s *minionService) assignAgain(ctx context.Context, job *storepb.Job, node string, grains []byte) (*pb.ClaimResponse, error) {
	if err := duplicatesError(node, s.dispatcher.AwaitDuplicates(ctx, node)); err != nil {
		return nil, err
	}
	if err := s.updateGrains(node, grains); err != nil {
		return nil, err
	}
	return s.jobs.AssignAgain(ctx, job, node)
}
