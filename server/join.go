package server

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/durable"
	"kmaster/internal/pki"
	"kmaster/internal/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/store"
)

const (
	sealFile = "seal.key"
	joinWait = 30 * time.Second
)

// openStore starts Raft, after joining a cluster if the settings ask for that.
func (s *Server) openStore(ctx context.Context, config Config, dir string) (*store.Store, error) {
	if len(config.Join) == 0 && config.Token == "" {
		return store.Open(ctx, dir, s.log)
	}
	if len(config.Join) == 0 || config.Token == "" {
		return nil, errors.New("--join and --token go together: get the token from `kmaster token create --for master`")
	}
	addresses, err := wire.Addresses(config.Join)
	if err != nil {
		return nil, fmt.Errorf("--join: %w", err)
	}
	token, err := pki.ParseToken(config.Token)
	if err != nil {
		return nil, err
	}
	applicant, err := store.Apply(dir)
	if err != nil {
		return nil, err
	}
	if applicant.Proof != "" {
		if err := s.join(ctx, applicant, addresses, token, filepath.Join(config.DataDir, sealFile)); err != nil {
			return nil, fmt.Errorf("cannot join the cluster: %w", err)
		}
	}
	opened, err := store.Open(ctx, dir, s.log)
	if err != nil {
		return nil, err
	}
	if ca, err := x509.ParseCertificate(opened.Authority().GetCertificate()); err != nil || pki.PinOf(ca) != token.CA {
		refusal := fmt.Errorf("the data folder %s belongs to another cluster than the token: join with an empty folder", config.DataDir)
		return nil, errors.Join(refusal, opened.Close())
	}
	if opened.Lone() {
		s.log.Warn("--join is ignored: the data folder holds a cluster already, of this one master")
	}
	return opened, nil
}

// join can be repeated from any point, until Admit.
func (s *Server) join(ctx context.Context, applicant *store.Applicant, addresses []string, token pki.Token, sealPath string) error {
	own, err := os.ReadFile(sealPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	response, err := askToJoin(ctx, addresses, token.CA, &storepb.JoinRequest{
		TokenId: token.ID, TokenSecret: token.Secret, Id: applicant.ID, Address: s.address, Proof: applicant.Proof,
	})
	if err != nil {
		return err
	}
	if own != nil && !bytes.Equal(own, response.SealKey) {
		return fmt.Errorf("%s is another cluster's key: move it away, and start again", sealPath)
	}
	if err := durable.WriteFile(sealPath, response.SealKey, 0o600); err != nil {
		return err
	}
	return applicant.Admit(response.Authority, response.Roster)
}

func askToJoin(ctx context.Context, addresses []string, ca pki.Pin, request *storepb.JoinRequest) (*storepb.JoinResponse, error) {
	conn, err := wire.Dial(addresses, pki.ClientConfig(ca), time.Second)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, joinWait)
	defer cancel()
	cause := "timed out"
	for pause := (wire.Backoff{Max: time.Second}); ; {
		err := conn.Ready(ctx, func(failure error) error { return failure })
		if errors.Is(err, pki.ErrUntrusted) {
			return nil, err
		}
		if err == nil {
			var response *storepb.JoinResponse
			if response, err = storepb.NewJoinServiceClient(conn).Join(ctx, request); err == nil {
				return response, nil
			} else if status.Code(err) != codes.Unavailable && ctx.Err() == nil {
				return nil, errors.New(status.Convert(err).Message())
			}
		}
		if ctx.Err() == nil {
			cause = status.Convert(err).Message()
		}
		if pause.Wait(ctx) != nil {
			return nil, fmt.Errorf("no master let it in within %s: %s", joinWait, cause)
		}
	}
}

type joinAPI struct {
	storepb.UnimplementedJoinServiceServer
	*Server
	sealPath string
}

func (a *joinAPI) Join(ctx context.Context, request *storepb.JoinRequest) (*storepb.JoinResponse, error) {
	if err := checkJoinRequest(request, sourceOf(ctx)); err != nil {
		return nil, err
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
	if store.IsLoopback(request.Address) && !store.IsLoopback(net.JoinHostPort(source, "0")) {
		return fmt.Errorf("this master calls from %s but has the loopback address %s: start it with a --listen or an --advertise that the others can reach", source, request.Address)
	}
	return nil
}

// checkMasterAddress accepts one HOST:PORT, which can go into headers and files as it is.
func checkMasterAddress(address string) error {
	host, _, _ := net.SplitHostPort(address)
	if _, err := pki.CleanName(host); err == nil {
		if parsed, err := wire.Addresses([]string{address}); err == nil && parsed[0] == address {
			return nil
		}
	}
	return fmt.Errorf("the master address %.80q is not one HOST:PORT, such as master.example.com:4515", address)
}
