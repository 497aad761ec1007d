package api

import (
	"context"
	"errors"
	"fmt"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/cluster"
	"kmaster/server/dispatch"
	"kmaster/server/fsm"
	"kmaster/server/keys"
	"kmaster/server/rotation"
)

type keyService struct {
	pb.UnimplementedKeyServiceServer
	store      *cluster.Store
	dispatcher *dispatch.Dispatcher
	kinds      rotation.Kinds
	keyring    keys.Keyring
}

func (s *keyService) ListKeys(ctx context.Context, _ *pb.ListKeysRequest) (*pb.ListKeysResponse, error) {
	listed, err := s.kinds.List(ctx)
	return &pb.ListKeysResponse{Keys: append(listed, s.pgpKeys()...), Rotation: s.store.LatestRotation()}, err
}

func (s *keyService) ShowRotation(_ context.Context, request *pb.ShowRotationRequest) (*pb.ShowRotationResponse, error) {
	found := s.store.Rotation(request.Id)
	if found == nil {
		return nil, fmt.Errorf("there is no rotation %.64q", request.Id)
	}
	return &pb.ShowRotationResponse{Rotation: found}, nil
}

func (s *keyService) PreviewRotation(ctx context.Context, request *pb.PreviewRotationRequest) (*pb.PreviewRotationResponse, error) {
	planned, phases, err := s.plan(ctx, request.Selection)
	response := &pb.PreviewRotationResponse{Phases: phases}
	if planned.GetId() != "" {
		response.Resumes = planned
	}
	return response, err
}

func (s *keyService) plan(ctx context.Context, selection *pb.KeySelection) (*pb.Rotation, []*pb.PhasePreview, error) {
	if err := s.store.RequireVersion(2, "rotating a key"); err != nil {
		return nil, nil, err
	}
	if err := s.dispatcher.Refresh(ctx); err != nil {
		return nil, nil, err
	}
	planned, err := s.kinds.Plan(ctx, selection, s.store.LatestRotation(), auth.Caller(ctx))
	if err != nil {
		return nil, nil, err
	}
	if role := auth.User(ctx).GetRights().GetRole(); fsm.RotatesOwnKey(planned) && role != fsm.Admin {
		return nil, nil, auth.Denied(fmt.Errorf("kmaster's own keys need the role admin, and %s is a user with the role %s", auth.Caller(ctx), role))
	}
	phases, err := s.kinds.Preview(ctx, planned)
	return planned, phases, err
}

func (s *keyService) RotateKeys(ctx context.Context, request *pb.RotateKeysRequest) (*pb.RotateKeysResponse, error) {
	if err := wire.CheckID("request", request.Request); err != nil {
		return nil, err
	}
	if started := s.store.Rotation(request.Request); started != nil {
		return &pb.RotateKeysResponse{Rotation: started}, nil
	}
	planned, _, err := s.plan(ctx, request.Selection)
	if resumed := s.store.Rotation(request.Resumes); resumed.GetFinished() != nil {
		return &pb.RotateKeysResponse{Rotation: resumed}, nil
	}
	change := &storepb.ChangeRotation{Id: planned.GetId()}
	switch {
	case err != nil:
		return nil, err
	case planned.Id != "":
		change.Change = &storepb.ChangeRotation_Resume{Resume: &storepb.ResumeRotation{
			Request: request.Request, SkipOffline: request.Selection.SkipOffline, AwaitCaller: request.Selection.AwaitCaller,
		}}
	case request.Resumes != "":
		return nil, errors.New("the rotation that was to be resumed has ended: see `kmaster keys list`")
	default:
		planned.Id = request.Request
		change.Id, change.Change = planned.Id, &storepb.ChangeRotation_Start{Start: planned}
	}
	if err := auth.Commit(ctx, s.store, &storepb.Command{Change: &storepb.Command_ChangeRotation{ChangeRotation: change}}); err != nil {
		return nil, err
	}
	return &pb.RotateKeysResponse{Rotation: s.store.Rotation(change.Id)}, nil
}
