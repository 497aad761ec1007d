package server

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

// claimUndo answers a claim of a job that the node is to undo. An undo can be repeated, so any ticket gets it.
func (a *minionAPI) claimUndo(ctx context.Context, task *storepb.Task, ticket uint64) (*pb.ClaimResponse, error) {
	if fsm.Status(task) == report.NodePending {
		if err := a.dispatcher.Start(ctx, task.Job, task.Node, ticket); err != nil {
			return nil, err
		}
	}
	_, task = a.store.Task(task.Job, task.Node)
	if fsm.IsUndo(task) && fsm.Status(task) == report.NodeRunning || a.store.OwesUndo(task.GetJob(), task.GetNode()) {
		return &pb.ClaimResponse{Work: &pb.ClaimResponse_Undo{Undo: &pb.Undo{}}}, nil
	}
	return &pb.ClaimResponse{}, nil
}

// takeUndo commits a node's report that it has undone a job, or has tried to. The state machine drops one out of turn.
func (a *minionAPI) takeUndo(ctx context.Context, task *storepb.Task, result *pb.Result) error {
	if task.Undo == storepb.UndoStep_UNDO_STEP_ANSWERED {
		return nil
	}
	restored := report.NodeStatus(result.Status) == report.NodeRolledBack && len(result.Detail) <= wire.MaxDetail
	result.Status, result.Upkeep = string(report.NodeFailed), nil
	result = checkedResult(result)
	if restored {
		result.Status = string(report.NodeRolledBack)
	}
	result.Undone = true
	return a.dispatcher.End(ctx, task.Job, task.Node, result)
}
