package server

import (
	"context"

	pb "kmaster/proto/kmaster/v1"
)

func (a *operatorAPI) PreviewTarget(ctx context.Context, request *pb.PreviewTargetRequest) (*pb.PreviewTargetResponse, error) {
	d, err := a.resolve(ctx, request.Spec, request.SetFrom)
	if err != nil {
		return nil, err
	}
	apply := request.Spec.GetApply()
	legs := a.store.Legs(d.stages, apply)
	return &pb.PreviewTargetResponse{
		Nodes: int32(d.matched), Offline: int32(d.offline), FleetDefault: a.store.Revision(a.store.FleetDefault()),
		Running: a.store.RevisionsOn(d.nodes),
		Legs:    legs, Warnings: d.warnings,
	}, nil
}
