package api

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

type enrolmentService struct {
	pb.UnimplementedEnrolmentServiceServer
	store *cluster.Store
	cas   pki.CASource
	log   *slog.Logger
}

func (s *enrolmentService) Enrol(ctx context.Context, request *pb.EnrolRequest) (*pb.EnrolResponse, error) {
	if err := wire.CheckName("node ID", request.Node); err != nil {
		return nil, err
	}
	addresses, err := cleanAddresses(request.Addresses)
	if err != nil {
		return nil, err
	}
	signed, err := pki.ParseRequest(request.CertificateRequest)
	if err != nil {
		return nil, fmt.Errorf("the certificate request: %w", err)
	}
	enrol := &storepb.Enrol{
		TokenId: request.TokenId, SecretHash: pki.SecretHash(request.TokenSecret),
		Node: request.Node, KeyHash: pki.KeyHash(signed.RawSubjectPublicKeyInfo), Addresses: addresses, Source: auth.Source(ctx),
	}
	done, err := s.store.CheckEnrol(enrol, time.Now())
	if err == nil && !done {
		err = s.store.Commit(&storepb.Command{Change: &storepb.Command_Enrol{Enrol: enrol}})
	}
	if err != nil {
		s.log.Warn("enrolment failed", "node", request.Node, "error", err)
		return nil, err
	}
	cert, err := s.cas().Pinned(pki.Pin(request.Ca)).Issue(pki.Identity{Role: pki.Minion, Name: request.Node}, signed.PublicKey)
	if err != nil {
		return nil, err
	}
	s.log.Info("node enrolled", "node", request.Node, "token", request.TokenId)
	return &pb.EnrolResponse{Certificate: cert.Raw}, nil
}

// Renew keeps the key, so it cuts off no copy of the old certificate. The guard has found that key still enrolled.
func (s *enrolmentService) Renew(ctx context.Context, _ *pb.RenewRequest) (*pb.RenewResponse, error) {
	old := auth.Certificate(ctx)
	expiry, err := s.nextExpiry(ctx)
	if err != nil {
		return nil, err
	}
	cert, err := auth.Issuer(ctx).IssueUntil(pki.IdentityOf(old), old.PublicKey, expiry)
	if err != nil {
		return nil, err
	}
	if time.Now().After(old.NotAfter) {
		auth.HangUp(ctx) // this connection is good for nothing else
	}
	s.log.Debug("certificate renewed", "for", auth.Caller(ctx), "expires", expiry)
	return &pb.RenewResponse{Certificate: cert.Raw}, nil
}

// nextExpiry returns when the caller's next certificate ends.
func (s *enrolmentService) nextExpiry(ctx context.Context) (time.Time, error) {
	if user := auth.User(ctx); user != nil {
		return s.userExpiry(ctx, user)
	}
	return auth.Issuer(ctx).Expiry(), nil
}

// userExpiry returns when a user's next certificate ends. What counts is the expiry in the state, not that of the
// certificate: a file that is in use but cannot be rewritten goes on working, and a forgotten one stops.
func (s *enrolmentService) userExpiry(ctx context.Context, user *pb.User) (time.Time, error) {
	now, expiry := time.Now(), user.Expires.AsTime()
	if user.Name == fsm.BuiltInAdmin {
		expiry = auth.Certificate(ctx).NotAfter
	}
	switch full := auth.Issuer(ctx).Expiry(); {
	case now.After(expiry):
		return expiry, auth.Expired(user.Name, expiry, now)
	case user.Name == fsm.BuiltInAdmin:
		return full, nil
	case expiry.Sub(now) > full.Sub(now)/2:
		return expiry, nil
	}
	user, err := extendUser(ctx, s.store, &pb.ExtendUserRequest{Name: user.Name, Request: expiry.Format(time.RFC3339)})
	return user.GetExpires().AsTime(), err
}
