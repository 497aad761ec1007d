package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/hostname"
	storepb "kmaster/proto/kmaster/store/v1"
)

type joinAPI struct {
	storepb.UnimplementedJoinServiceServer
	*Server
	sealPath string
}

func (a *joinAPI) Join(ctx context.Context, request *storepb.JoinRequest) (*storepb.JoinResponse, error) {
	if err := checkJoinRequest(request, sourceOf(ctx)); err != nil {
		return nil, err
	}
	if has, _ := wire.AgreeProtocol(ctx); has < a.store.ClusterVersion() {
		return nil, fmt.Errorf("the cluster is at version %d, and this master has version %d: upgrade it", a.store.ClusterVersion(), has)
	}
	join := &storepb.JoinMaster{
		TokenId: request.TokenId, SecretHash: pki.SecretHash(request.TokenSecret),
		Member: &storepb.Member{Id: request.Id, Address: request.Address, ProofHash: pki.SecretHash(request.Proof)},
	}
	done, err := a.store.CheckJoin(join, time.Now())
	if err == nil && !done {
		err = a.store.Commit(&storepb.Command{Change: &storepb.Command_JoinMaster{JoinMaster: join}})
	}
	if err != nil {
		a.log.Warn("a master failed to join", "address", request.Address, "error", err)
		return nil, err
	}
	a.log.Info("a master joins", "id", request.Id, "address", request.Address, "token", request.TokenId)
	key, err := os.ReadFile(a.sealPath)
	return &storepb.JoinResponse{SealKey: key, Authority: a.store.Authority(), Roster: a.store.Roster()}, err
}

func checkJoinRequest(request *storepb.JoinRequest, source string) error {
	if err := errors.Join(wire.CheckID("master", request.Id), checkMasterAddress(request.Address)); err != nil {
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

// checkMasterAddress accepts one HOST:PORT, which can go into headers and files as it is.
func checkMasterAddress(address string) error {
	host, _, _ := net.SplitHostPort(address)
	if _, err := hostname.Clean(host); err == nil {
		if parsed, err := wire.Addresses([]string{address}); err == nil && parsed[0] == address {
			return nil
		}
	}
	return fmt.Errorf("the master address %.80q is not one HOST:PORT, such as master.example.com:4515", address)
}
