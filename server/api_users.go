package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/pki"
	"kmaster/internal/suggest"
	"kmaster/internal/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/store"
)

const maxScope = 1024

type userAPI struct {
	pb.UnimplementedUserServiceServer
	*Server
}

func cleanRights(given *pb.Rights) (*pb.Rights, error) {
	rights := &pb.Rights{Role: strings.ToLower(strings.TrimSpace(given.GetRole())), Target: strings.Join(strings.Fields(given.GetTarget()), " ")}
	switch roles := []string{store.Admin, store.Operator, store.Viewer}; {
	case !slices.Contains(roles, rights.Role):
		return nil, fmt.Errorf("the role %.40q is not admin, operator or viewer%s", rights.Role, suggest.Hint(rights.Role, roles))
	case given.Target == "":
		return rights, nil
	case rights.Role != store.Operator:
		return nil, errors.New("only an operator can be limited to a --target")
	case len(rights.Target) > maxScope:
		return nil, fmt.Errorf("--target is past the limit of %d characters for a scope", maxScope)
	}
	_, err := store.ParseScope(rights.Target)
	return rights, err
}

func (a *userAPI) WhoAmI(ctx context.Context, _ *pb.WhoAmIRequest) (*pb.WhoAmIResponse, error) {
	return &pb.WhoAmIResponse{User: userOf(ctx)}, nil
}

func (a *userAPI) ListUsers(context.Context, *pb.ListUsersRequest) (*pb.ListUsersResponse, error) {
	return &pb.ListUsersResponse{Users: a.store.Users()}, nil
}

func (a *userAPI) AddUser(ctx context.Context, request *pb.AddUserRequest) (*pb.AddUserResponse, error) {
	rights, err := cleanRights(request.Rights)
	if err := cmp.Or(wire.CheckName("user name", request.Name), err); err != nil {
		return nil, err
	}
	proven, err := pki.ParseRequest(request.CertificateRequest)
	if err != nil {
		return nil, fmt.Errorf("the certificate request: %w", err)
	}
	add := &storepb.User{
		User:    &pb.User{Name: request.Name, Rights: rights, Expires: timestamppb.New(a.authority.Expiry())},
		KeyHash: pki.KeyHash(proven.RawSubjectPublicKeyInfo),
	}
	if err := a.commit(ctx, &storepb.Command{Change: &storepb.Command_AddUser{AddUser: add}}); err != nil {
		return nil, err
	}
	user := a.store.User(request.Name).GetUser()
	cert, err := a.authority.IssueUntil(pki.Identity{Role: pki.User, Name: request.Name}, proven.PublicKey, user.GetExpires().AsTime())
	if err != nil {
		return nil, err
	}
	return &pb.AddUserResponse{User: user, Certificate: cert.Raw, Masters: a.masterAddresses()}, nil
}

func (a *userAPI) SetUser(ctx context.Context, request *pb.SetUserRequest) (*pb.SetUserResponse, error) {
	rights, err := cleanRights(request.Rights)
	if err := cmp.Or(wire.CheckName("user name", request.Name), err); err != nil {
		return nil, err
	}
	err = a.commit(ctx, &storepb.Command{Change: &storepb.Command_SetUser{SetUser: &pb.SetUserRequest{Name: request.Name, Rights: rights}}})
	return &pb.SetUserResponse{User: a.store.User(request.Name).GetUser()}, err
}

func (a *userAPI) ExtendUser(ctx context.Context, request *pb.ExtendUserRequest) (*pb.ExtendUserResponse, error) {
	if err := cmp.Or(wire.CheckName("user name", request.Name), wire.CheckID("request", request.Request)); err != nil {
		return nil, err
	}
	user, err := a.extend(ctx, request)
	return &pb.ExtendUserResponse{User: user}, err
}

func (s *Server) extend(ctx context.Context, request *pb.ExtendUserRequest) (*pb.User, error) {
	extend := &storepb.ExtendUser{Request: request, Expires: timestamppb.New(s.authority.Expiry())}
	err := s.commit(ctx, &storepb.Command{Change: &storepb.Command_ExtendUser{ExtendUser: extend}})
	return s.store.User(request.Name).GetUser(), err
}

func (a *userAPI) RemoveUser(ctx context.Context, request *pb.RemoveUserRequest) (*pb.RemoveUserResponse, error) {
	if err := cmp.Or(wire.CheckName("user name", request.Name), wire.CheckID("request", request.Request)); err != nil {
		return nil, err
	}
	remove := &storepb.RemoveUser{Request: request}
	if request.Name == store.BuiltInAdmin {
		seed := pki.NewID() // not the caller's choice, which could be the seed of a key that has leaked
		_, hash, err := a.adminKey(seed)
		if err != nil {
			return nil, err
		}
		remove.Successor = &storepb.User{KeyHash: hash, Seed: seed}
	}
	return &pb.RemoveUserResponse{}, a.commit(ctx, &storepb.Command{Change: &storepb.Command_RemoveUser{RemoveUser: remove}})
}

func (a *userAPI) Audit(request *pb.AuditRequest, stream pb.UserService_AuditServer) error {
	return a.store.Audit(request, stream.Send)
}
