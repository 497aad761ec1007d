package server

import (
	"context"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

func (a *minionAPI) prepare(ctx context.Context, job *storepb.Job, id string, grains []byte) (*pb.ClaimResponse, error) {
	if err := twinsError(id, a.dispatcher.AwaitTwins(ctx, id)); err != nil {
		return nil, err
	}
	if err := a.updateGrains(id, grains); err != nil {
		return nil, err
	}
	if err := a.fetchRevision(ctx, job); err != nil {
		return nil, err
	}
	node := a.store.Node(id)
	if node == nil {
		return nil, fsm.NoNode(id)
	}
	if err := a.catalog.CheckStillSelected(ctx, job, node); err != nil {
		return nil, err
	}
	if job.Spec.GetExec() != nil {
		return a.prepareExec(ctx, job, node)
	}
	assignment, err := a.catalog.Assign(ctx, job, node)
	if err == nil {
		err = a.guardAssignment(ctx, job, node, assignment)
	}
	if err == nil {
		fsm.PlaceInHistory(assignment, job, node)
		err = a.assignPlan(ctx, job, node, assignment)
	}
	return &pb.ClaimResponse{Work: &pb.ClaimResponse_Apply{Apply: assignment}}, err
}
