package api

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/dispatch"
	"kmaster/server/fsm"
)

// maxProblems keeps the answer about a broken file within a message.
const maxProblems = 100

func (s *operatorService) PreviewWorkflow(ctx context.Context, request *pb.PreviewWorkflowRequest) (*pb.PreviewWorkflowResponse, error) {
	preview, warnings, err := s.jobs.PreviewWorkflow(ctx, request.Spec)
	problems, err := faultsOfFile(err)
	return &pb.PreviewWorkflowResponse{Workflow: preview, Errors: encodeProblems(problems), Warnings: encodeProblems(warnings)}, err
}

func (s *operatorService) SubmitWorkflow(ctx context.Context, request *pb.SubmitWorkflowRequest) (*pb.SubmitWorkflowResponse, error) {
	warnings, err := s.jobs.SubmitWorkflow(ctx, request)
	if err != nil {
		problems, err := faultsOfFile(err)
		return &pb.SubmitWorkflowResponse{Errors: encodeProblems(problems)}, err
	}
	workflow, err := s.jobs.ShowWorkflow(request.Id)
	return &pb.SubmitWorkflowResponse{Workflow: workflow, Warnings: encodeProblems(warnings)}, err
}

// faultsOfFile tells the problems of a workflow's file, which are part of an answer, from a failure of the call.
func faultsOfFile(err error) (diag.List, error) {
	if problems, ok := errors.AsType[diag.List](err); ok {
		return problems, nil
	}
	return nil, err
}

func encodeProblems(problems diag.List) (encoded []*pb.Problem) {
	for _, problem := range problems[:min(len(problems), maxProblems)] {
		message := wire.Text(problem.Message[:min(len(problem.Message), 8<<10)])
		encoded = append(encoded, &pb.Problem{File: wire.Text(problem.File), Line: int32(problem.Line), Message: message})
	}
	return encoded
}

func (s *operatorService) ShowWorkflow(ctx context.Context, request *pb.ShowWorkflowRequest) (*pb.ShowWorkflowResponse, error) {
	workflow, err := s.visibleWorkflow(ctx, request.Id)
	return &pb.ShowWorkflowResponse{Workflow: workflow}, err
}

// visibleWorkflow does not tell a limited operator whether somebody else's workflow exists.
func (s *operatorService) visibleWorkflow(ctx context.Context, id string) (*pb.Workflow, error) {
	if auth.MaySeeWorkflow(auth.User(ctx), s.store.WorkflowRecord(id)) {
		if workflow, err := s.jobs.ShowWorkflow(id); workflow != nil {
			return workflow, err
		}
	}
	return nil, fsm.NoJob(id)
}

// WatchWorkflow sends what is stored at that moment, so a slow watcher holds up nothing.
func (s *operatorService) WatchWorkflow(request *pb.WatchWorkflowRequest, stream pb.OperatorService_WatchWorkflowServer) error {
	ticker := time.NewTicker(progressInterval) // for the nodes of a running step
	defer ticker.Stop()
	var shown *pb.Workflow
	for {
		changed := s.store.WorkflowsChanged()
		workflow, err := s.visibleWorkflow(stream.Context(), request.Id)
		if err != nil {
			return err
		}
		if !proto.Equal(workflow, shown) {
			shown = workflow
			if err := stream.Send(&pb.WatchWorkflowResponse{Workflow: workflow}); err != nil || workflow.Finished != nil {
				return err
			}
		}
		select {
		case <-stream.Context().Done():
			return stream.Context().Err()
		case <-s.dispatcher.Isolated():
			return dispatch.ErrIsolated
		case <-changed:
		case <-ticker.C:
		}
	}
}
