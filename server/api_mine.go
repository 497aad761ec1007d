package server

import (
	"context"
	"errors"

	pb "kmaster/proto/kmaster/v1"
)

func (a *minionAPI) QueryMine(ctx context.Context, request *pb.QueryMineRequest) (*pb.QueryMineResponse, error) {
	job, task := a.store.Task(request.Job, caller(ctx))
	node := a.store.Node(caller(ctx))
	if node == nil || !started(task) || job.Spec.GetApply() == nil {
		return nil, errors.New("this node is not running that apply")
	}
	answer, err := a.mine.Answer(ctx, job, node, request)
	return &pb.QueryMineResponse{Answer: answer}, err
}
