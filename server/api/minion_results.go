package api

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/top"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/fsm"
	"kmaster/server/work"
)

func (s *minionService) Report(ctx context.Context, request *pb.ReportRequest) (*pb.ReportResponse, error) {
	node := auth.Caller(ctx)
	job, task := s.store.Task(request.Job, node)
	switch {
	case request.Result.GetUndone() && fsm.CanUndo(job.GetSpec()) && task != nil:
		return &pb.ReportResponse{}, s.takeUndo(ctx, task, request.Result)
	case fsm.IsUndo(task): // the result of the undo will include it
	case work.IsStarted(task):
		return &pb.ReportResponse{}, s.dispatcher.End(ctx, job.Id, node, s.jobs.Accept(ctx, job, node, checkedResult(request.Result)))
	case task == nil, fsm.Status(task) == report.NodePending:
		return nil, wire.WithCode(wire.ResultUnwanted, errors.New("this node was not assigned that job"))
	}
	return &pb.ReportResponse{}, nil // a repeat
}

// takeUndo commits a node's report that it has undone a job, or has tried to. The state machine drops one out of turn.
func (s *minionService) takeUndo(ctx context.Context, task *storepb.Task, result *pb.Result) error {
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
	return s.dispatcher.End(ctx, task.Job, task.Node, result)
}

// checkedResult fails a node whose result is malformed. Refusing it would leave the job waiting.
func checkedResult(result *pb.Result) *pb.Result {
	final := []report.NodeStatus{report.NodeOK, report.NodeChanged, report.NodeFailed, report.NodeInterrupted}
	if !slices.Contains(final, report.NodeStatus(result.GetStatus())) {
		return wire.Failure(report.NodeFailed, fmt.Errorf("the node reported the invalid status %.20q", result.GetStatus()))
	}
	if len(result.Detail) > wire.MaxDetail {
		return wire.Failure(report.NodeFailed, fmt.Errorf("the node's result is past the result limit of %d MiB", wire.MaxDetail>>20))
	}
	var err error
	if result.Upkeep, err = checkedUpkeep(result.Upkeep); err != nil {
		return wire.Failure(report.NodeFailed, err)
	}
	result.Undone = false
	return result
}

// checkedUpkeep bounds what a node can have stored. All that it can bring about is applies on itself.
func checkedUpkeep(upkeep *pb.Upkeep) (*pb.Upkeep, error) {
	checked := &pb.Upkeep{OnFleetChange: upkeep.GetOnFleetChange(), HasPillar: upkeep.GetHasPillar(), Transient: upkeep.GetTransient()}
	if due := upkeep.GetRenewal(); due != nil {
		checked.Renewal = timestamppb.New(due.AsTime())
	}
	if len(checked.OnFleetChange) > top.MaxFleetChange || slices.ContainsFunc(checked.OnFleetChange, func(name string) bool { return !top.IsPlainName(name) }) {
		return nil, errors.New("the node reported invalid names for on_fleet_change")
	}
	var err error
	checked.Keys, err = checkedKeys(upkeep.GetKeys())
	return checked, err
}
