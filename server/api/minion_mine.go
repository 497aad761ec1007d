package api

import (
	"context"

	pb "kmaster/proto/kmaster/v1"
)

func (s *minionService) QueryMine(ctx context.Context, request *pb.QueryMineRequest) (*pb.QueryMineResponse, error) {
	run, err := s.jobs.RunningApply(ctx, request.Job)
	if err != nil {
		return nil, err
	}
	answer, err := s.mine.Answer(ctx, run.Job, run.Node, request)
	return &pb.QueryMineResponse{Answer: answer}, err
}
