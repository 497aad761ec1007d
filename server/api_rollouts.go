package server

import (
	"context"
	"errors"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

func (a scopedAPI) SteerJob(ctx context.Context, request *pb.SteerJobRequest) (*pb.SteerJobResponse, error) {
	if err := a.checkJob(ctx, request.Id); err != nil {
		return nil, err
	}
	if err := wire.CheckID("request", request.Request); err != nil {
		return nil, err
	}
	if _, known := pb.SteerJobRequest_Action_name[int32(request.Action)]; !known || request.Action == pb.SteerJobRequest_ACTION_UNSPECIFIED {
		return nil, errors.New("a job can only be cancelled, paused or resumed")
	}
	if a.store.Job(request.Id) == nil {
		return nil, fsm.NoJob(request.Id)
	}
	if err := a.commit(ctx, &storepb.Command{Change: &storepb.Command_SteerJob{SteerJob: request}}); err != nil {
		return nil, err
	}
	return &pb.SteerJobResponse{Job: a.store.Job(request.Id)}, nil
}
