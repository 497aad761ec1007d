package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/suggest"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

const maxScope = 1024

type userService struct {
	pb.UnimplementedUserServiceServer
	store   *cluster.Store
	address string // of this master
}

// cleanRights lets the role be left out only for a change to a user who has one.
func cleanRights(given *pb.Rights, isChange bool) (*pb.Rights, error) {
	rights := &pb.Rights{Role: strings.ToLower(strings.TrimSpace(given.GetRole())), Target: strings.Join(strings.Fields(given.GetTarget()), " ")}
	keepsRole := isChange && rights.Role == ""
	switch roles := []string{fsm.Admin, fsm.Operator, fsm.Viewer}; {
	case !keepsRole && !slices.Contains(roles, rights.Role):
		return nil, fmt.Errorf("the role %.40q is not admin, operator or viewer%s", rights.Role, suggest.DidYouMean(rights.Role, roles))
	case given.GetTarget() == "":
		return rights, nil
	case !keepsRole && rights.Role != fsm.Operator:
		return nil, errors.New("only an operator can be limited to a --target")
	case len(rights.Target) > maxScope:
		return nil, fmt.Errorf("--target is past the limit of %d characters for a scope", maxScope)
	}
	_, err := fsm.ParseScope(rights.Target)
	return rights, err
}

func (s *userService) WhoAmI(ctx context.Context, _ *pb.WhoAmIRequest) (*pb.WhoAmIResponse, error) {
	return &pb.WhoAmIResponse{User: auth.User(ctx)}, nil
}

func (s *userService) ListUsers(context.Context, *pb.ListUsersRequest) (*pb.ListUsersResponse, error) {
	return &pb.ListUsersResponse{Users: s.store.Users()}, nil
}

func (s *userService) AddUser(ctx context.Context, request *pb.AddUserRequest) (*pb.AddUserResponse, error) {
	rights, err := cleanRights(request.Rights, false)
	if err := cmp.Or(wire.CheckName("user name", request.Name), err); err != nil {
		return nil, err
	}
	proven, err := pki.ParseRequest(request.CertificateRequest)
	if err != nil {
		return nil, fmt.Errorf("the certificate request: %w", err)
	}
	add := &storepb.User{
		User:    &pb.User{Name: request.Name, Rights: rights, Expires: timestamppb.New(auth.Issuer(ctx).Expiry())},
		KeyHash: pki.KeyHash(proven.RawSubjectPublicKeyInfo), CaGeneration: auth.Issuer(ctx).Generation,
	}
	if err := auth.Commit(ctx, s.store, &storepb.Command{Change: &storepb.Command_AddUser{AddUser: add}}); err != nil {
		return nil, err
	}
	user := s.store.User(request.Name).GetUser()
	cert, err := auth.Issuer(ctx).IssueUntil(pki.Identity{Role: pki.User, Name: request.Name}, proven.PublicKey, user.GetExpires().AsTime())
	if err != nil {
		return nil, err
	}
	return &pb.AddUserResponse{User: user, Certificate: cert.Raw, Masters: s.store.Addresses(s.address), Ca: auth.Issuer(ctx).Certificate.Raw}, nil
}

func (s *userService) SetUser(ctx context.Context, request *pb.SetUserRequest) (*pb.SetUserResponse, error) {
	rights, err := cleanRights(request.Rights, true)
	set := &pb.SetUserRequest{Name: request.Name, Rights: rights, NoTarget: request.NoTarget, Request: cmp.Or(request.Request, pki.NewID())}
	if err := cmp.Or(wire.CheckName("user name", set.Name), wire.CheckID("request", set.Request), err); err != nil {
		return nil, err
	}
	if set.NoTarget && rights.Target != "" {
		return nil, errors.New("--target and --no-target do not go together")
	}
	keepsLimit := rights.Role == fsm.Operator && rights.Target == "" && !set.NoTarget && fsm.IsLimited(s.store.User(set.Name).GetUser())
	set.Partial = request.Partial || rights.Role == "" || keepsLimit
	if err := auth.Commit(ctx, s.store, &storepb.Command{Change: &storepb.Command_SetUser{SetUser: set}}); err != nil {
		return nil, err
	}
	response := &pb.SetUserResponse{User: s.store.User(set.Name).GetUser()}
	if response.User.GetRights().GetRole() != fsm.Admin {
		response.RevokedTokens, err = s.revokedTokens(set.Name, set.Request)
	}
	return response, err
}

// revokedTokens lists the tokens that ended with a user's rights. Before cluster version 2 the state machine leaves
// them usable, so they are revoked here.
func (s *userService) revokedTokens(name, request string) ([]string, error) {
	if s.store.ClusterVersion() >= 2 {
		return s.store.TokensEndedBy(request), nil
	}
	var ids []string
	for _, token := range s.store.UsableTokens(time.Now()) {
		if token.User != name {
			continue
		}
		revoke := &storepb.Command_RevokeToken{RevokeToken: &pb.RevokeTokenRequest{Id: token.Id}}
		if err := s.store.Commit(&storepb.Command{User: fsm.UpgradeUser, Change: revoke}); err != nil {
			return nil, err
		}
		ids = append(ids, token.Id)
	}
	return ids, nil
}

func (s *userService) ExtendUser(ctx context.Context, request *pb.ExtendUserRequest) (*pb.ExtendUserResponse, error) {
	if err := cmp.Or(wire.CheckName("user name", request.Name), wire.CheckID("request", request.Request)); err != nil {
		return nil, err
	}
	user, err := extendUser(ctx, s.store, request)
	return &pb.ExtendUserResponse{User: user}, err
}

func extendUser(ctx context.Context, store *cluster.Store, request *pb.ExtendUserRequest) (*pb.User, error) {
	extend := &storepb.ExtendUser{Request: request, Expires: timestamppb.New(auth.Issuer(ctx).Expiry())}
	err := auth.Commit(ctx, store, &storepb.Command{Change: &storepb.Command_ExtendUser{ExtendUser: extend}})
	return store.User(request.Name).GetUser(), err
}

func (s *userService) RemoveUser(ctx context.Context, request *pb.RemoveUserRequest) (*pb.RemoveUserResponse, error) {
	if err := cmp.Or(wire.CheckName("user name", request.Name), wire.CheckID("request", request.Request)); err != nil {
		return nil, err
	}
	remove := &storepb.RemoveUser{Request: request}
	if request.Name == fsm.BuiltInAdmin {
		seed := pki.NewID() // not the caller's choice, which could be the seed of a key that has leaked
		_, hash, err := auth.AdminKey(auth.Issuer(ctx), seed)
		if err != nil {
			return nil, err
		}
		remove.Successor = &storepb.User{KeyHash: hash, Seed: seed}
	}
	if err := auth.Commit(ctx, s.store, &storepb.Command{Change: &storepb.Command_RemoveUser{RemoveUser: remove}}); err != nil {
		return nil, err
	}
	revoked, err := s.revokedTokens(request.Name, request.Request)
	return &pb.RemoveUserResponse{RevokedTokens: revoked}, err
}

func (s *userService) Audit(request *pb.AuditRequest, stream pb.UserService_AuditServer) error {
	return s.store.Audit(request, stream.Send)
}
