package api

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "kmaster/proto/kmaster/v1"
)

// maxAskedNodes is far above the size of a control plane.
const maxAskedNodes = 100

func (s *minionService) JobHasNodes(ctx context.Context, request *pb.JobHasNodesRequest) (*pb.JobHasNodesResponse, error) {
	run, err := s.jobs.RunningApply(ctx, request.Job)
	if err != nil {
		return nil, err
	} else if len(request.Nodes) > maxAskedNodes {
		return nil, status.Errorf(codes.InvalidArgument, "the question is past the limit of %d nodes", maxAskedNodes)
	}
	lacks := slices.ContainsFunc(request.Nodes, func(id string) bool {
		_, task := s.jobs.Store.Task(request.Job, id)
		return task == nil
	})
	return &pb.JobHasNodesResponse{All: !lacks, IsStep: run.Job.Step != nil}, nil
}
