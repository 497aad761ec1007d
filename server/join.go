package server

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/durable"
	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/cluster"
	"kmaster/server/keys"
)

const (
	sealFile = "seal.key"
	joinWait = 30 * time.Second
)

// openStore starts Raft, after joining a cluster if the settings ask for that.
func (s *Server) openStore(ctx context.Context, config Config, dir string) (*cluster.Store, error) {
	// The folder of blobs is made once Raft has started. Without this, a lost log would be the start of a new cluster.
	if _, err := os.Stat(filepath.Join(config.DataDir, "blobs")); err == nil {
		if err := cluster.RequireLog(dir); err != nil {
			return nil, err
		}
	}
	if len(config.Join) == 0 && config.Token == "" {
		return cluster.Open(ctx, dir, s.Log)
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
	joiner, err := cluster.PrepareJoin(dir)
	if err != nil {
		return nil, err
	}
	if joiner.Proof != "" {
		if err := s.join(ctx, joiner, addresses, token); err != nil {
			return nil, fmt.Errorf("cannot join the cluster: %w", err)
		}
	}
	opened, err := cluster.Open(ctx, dir, s.Log)
	if err != nil {
		return nil, err
	}
	if !hasHadCA(opened.Authority(), token.CA) {
		refusal := fmt.Errorf("the data folder %s belongs to another cluster than the token: join with an empty folder", config.DataDir)
		return nil, errors.Join(refusal, opened.Close())
	}
	if opened.Lone() {
		s.Log.Warn("--join is ignored: the data folder holds a cluster already, of this one master")
	}
	return opened, nil
}

// hasHadCA keeps the token in a master's settings harmless after a rotation.
func hasHadCA(authority *storepb.Authority, pin pki.Pin) bool {
	all, _ := x509.ParseCertificates(slices.Concat(authority.GetCertificate(), authority.GetNext().GetCertificate(), slices.Concat(authority.GetFormer()...)))
	return pki.Chain(all).HasCA(pin)
}

// join can be repeated from any point, until Admit.
func (s *Server) join(ctx context.Context, joiner *cluster.Joiner, addresses []string, token pki.Token) error {
	own, err := os.ReadFile(s.SealKeyPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	response, err := s.askToJoin(ctx, addresses, token.CA, &storepb.JoinRequest{
		TokenId: token.ID, TokenSecret: token.Secret, Id: joiner.ID, Address: s.Advertised, Proof: joiner.Proof,
	})
	if err != nil {
		return err
	}
	if own != nil && !keys.ShareAKey(own, response.SealKey) {
		return fmt.Errorf("%s is another cluster's key: move it away, and start again", s.SealKeyPath)
	}
	if err := durable.WriteFile(s.SealKeyPath, response.SealKey, 0o600); err != nil {
		return err
	}
	return joiner.Admit(response.Authority, response.Roster)
}

// askToJoin waits a while for a master, and gives up at a refusal.
func (s *Server) askToJoin(ctx context.Context, addresses []string, ca pki.Pin, request *storepb.JoinRequest) (*storepb.JoinResponse, error) {
	conn, err := wire.Dial(addresses, pki.ClientConfig(ca), time.Second)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	limited, cancel := context.WithTimeout(ctx, joinWait)
	defer cancel()
	cause := wire.Silent(strings.Join(addresses, ", ")).Error()
	for pause, told := (wait.Backoff{Max: time.Second}), false; ; told = true {
		var response *storepb.JoinResponse
		err := conn.Ready(limited, func(failure error) error { return failure })
		reached := err == nil
		if reached {
			response, err = storepb.NewJoinServiceClient(conn).Join(limited, request)
		}
		switch {
		case err == nil:
			return response, nil
		case pki.IsReplaced(err):
			return nil, fmt.Errorf("%w since the token was made: make another with `kmaster token create --for master`", err)
		case errors.Is(err, pki.ErrUntrusted):
			return nil, fmt.Errorf("%w; check that --join and --token belong together", err)
		case limited.Err() != nil:
		case wire.IsMistake(err), reached && status.Code(err) != codes.Unavailable:
			return nil, wire.Plain(err)
		default:
			cause = status.Convert(err).Message()
			if !told {
				s.Log.Warn("cannot join yet, and will keep trying", "for", joinWait, "error", cause)
			}
		}
		if pause.Wait(limited) != nil {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("no master let it in within %s: %s", joinWait, cause))
		}
	}
}
