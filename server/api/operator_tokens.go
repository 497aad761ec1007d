package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
)

const maxIDPattern = 512

func (s *operatorService) CreateToken(ctx context.Context, request *pb.CreateTokenRequest) (*pb.CreateTokenResponse, error) {
	grant := request.Grant
	switch {
	case len(request.SecretHash) != sha256.Size:
		return nil, errors.New("the token's hash is not a SHA-256")
	case grant.GetUses() < 1:
		return nil, errors.New("--uses must be at least 1")
	case request.Ttl.AsDuration() <= 0:
		return nil, errors.New("--ttl must be more than 0")
	case grant.Master && (len(grant.Roles) > 0 || grant.Provider != "" || grant.IdPattern != "" || grant.Apply):
		return nil, errors.New("--role, --provider, --id and --apply describe nodes, and do not go with --for master")
	case len(grant.IdPattern) > maxIDPattern:
		return nil, fmt.Errorf("--id is past the limit of %d characters", maxIDPattern)
	}
	var err error
	grant.Roles, err = cleanRoles(grant.Roles)
	if err := cmp.Or(err, checkProvider(grant.Provider), wire.CheckID("token", request.Id)); err != nil {
		return nil, err
	}
	err = auth.Commit(ctx, s.store, &storepb.Command{Change: &storepb.Command_CreateToken{CreateToken: request}})
	return &pb.CreateTokenResponse{Token: s.store.Token(request.Id)}, err
}

func (s *operatorService) ListTokens(context.Context, *pb.ListTokensRequest) (*pb.ListTokensResponse, error) {
	return &pb.ListTokensResponse{Tokens: s.store.UsableTokens(time.Now())}, nil
}

func (s *operatorService) RevokeToken(ctx context.Context, request *pb.RevokeTokenRequest) (*pb.RevokeTokenResponse, error) {
	if err := wire.CheckID("token", request.Id); err != nil {
		return nil, err
	}
	return &pb.RevokeTokenResponse{}, auth.Commit(ctx, s.store, &storepb.Command{Change: &storepb.Command_RevokeToken{RevokeToken: request}})
}
