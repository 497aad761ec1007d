package server

import (
	"context"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func (a *minionAPI) prepareExec(_ context.Context, job *storepb.Job, _ *storepb.Node) (*pb.ClaimResponse, error) {
	return &pb.ClaimResponse{Work: &pb.ClaimResponse_Exec{Exec: job.Spec.GetExec()}}, nil
}
