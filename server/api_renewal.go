package server

import (
	"context"
	"time"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

// Renew keeps the key, so it cuts off no copy of the old certificate. The guard has found that key still enrolled.
func (a *enrolmentAPI) Renew(ctx context.Context, _ *pb.RenewRequest) (*pb.RenewResponse, error) {
	old, expiry := certificateOf(ctx), a.authority.Expiry()
	if user := userOf(ctx); user != nil {
		var err error
		if expiry, err = a.userExpiry(ctx, user); err != nil {
			return nil, err
		}
	}
	cert, err := a.authority.IssueUntil(pki.IdentityOf(old), old.PublicKey, expiry)
	if err != nil {
		return nil, err
	}
	if time.Now().After(old.NotAfter) {
		sessionOf(ctx).hangUp() // this connection is good for nothing else
	}
	a.log.Debug("certificate renewed", "for", caller(ctx), "expires", expiry)
	return &pb.RenewResponse{Certificate: cert.Raw}, nil
}

// userExpiry returns when a user's next certificate ends. What counts is the expiry in the state, not that of the
// certificate: a file that is in use but cannot be rewritten goes on working, and a forgotten one stops.
func (s *Server) userExpiry(ctx context.Context, user *pb.User) (time.Time, error) {
	now, expiry := time.Now(), user.Expires.AsTime()
	if user.Name == fsm.BuiltInAdmin {
		expiry = certificateOf(ctx).NotAfter
	}
	switch full := s.authority.Expiry(); {
	case now.After(expiry):
		return expiry, expired(user.Name, expiry, now)
	case user.Name == fsm.BuiltInAdmin:
		return full, nil
	case expiry.Sub(now) > full.Sub(now)/2:
		return expiry, nil
	}
	user, err := s.extend(ctx, &pb.ExtendUserRequest{Name: user.Name, Request: expiry.Format(time.RFC3339)})
	return user.GetExpires().AsTime(), err
}
