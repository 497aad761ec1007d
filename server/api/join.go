package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/auth"
	"kmaster/server/cluster"
	"kmaster/server/keys"
)

type joinService struct {
	storepb.UnimplementedJoinServiceServer
	store *cluster.Store
	log   *slog.Logger
	seal  *keys.SealKey
}

func (s *joinService) Join(ctx context.Context, request *storepb.JoinRequest) (*storepb.JoinResponse, error) {
	if err := checkJoinRequest(request, auth.Source(ctx)); err != nil {
		return nil, err
	}
	if has, _ := wire.AgreeProtocol(ctx); has < s.store.ClusterVersion() {
		return nil, fmt.Errorf("the cluster is at version %d, and this master has version %d: upgrade it", s.store.ClusterVersion(), has)
	}
	join := &storepb.JoinMaster{
		TokenId: request.TokenId, SecretHash: pki.SecretHash(request.TokenSecret),
		Member: &storepb.Member{Id: request.Id, Address: request.Address, ProofHash: pki.SecretHash(request.Proof)},
	}
	done, err := s.store.CheckJoin(join, time.Now())
	if err == nil && !done {
		err = s.store.Commit(&storepb.Command{Change: &storepb.Command_JoinMaster{JoinMaster: join}})
	}
	if err != nil {
		s.log.Warn("a master failed to join", "address", request.Address, "error", err)
		return nil, err
	}
	s.log.Info("a master joins", "id", request.Id, "address", request.Address, "token", request.TokenId)
	response := &storepb.JoinResponse{}
	response.SealKey = s.seal.File(func() { response.Authority, response.Roster = s.store.Authority(), s.store.Roster() })
	return response, nil
}

func checkJoinRequest(request *storepb.JoinRequest, source string) error {
	if err := errors.Join(wire.CheckID("master", request.Id), wire.CheckMasterAddress(request.Address)); err != nil {
		return err
	}
	if request.Proof == "" {
		return errors.New("the request has no proof")
	}
	if wire.IsLoopback(request.Address) && !wire.IsLoopback(source) {
		return fmt.Errorf("this master calls from %s but has the loopback address %s: start it with a --listen or an --advertise that the others can reach", source, request.Address)
	}
	return nil
}
