package auth

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

// authenticate looks up the holder of the caller's certificate in the state as it is now. Its error is a status.
func (g *Guard) authenticate(ctx context.Context) (principal, error) {
	caller := sessionOf(ctx)
	who := principal{Identity: pki.IdentityOf(caller.certificate)}
	if !g.CAs().Trusts(caller.issuer) {
		return who, reconnect(ctx, "the cluster's CA has been replaced")
	}
	switch who.Role {
	case pki.Minion:
		return who, checkNodeKey(ctx, who, g.Store.Node(who.Name))
	case pki.Master:
		if err := g.Store.CheckMember(who.Name); err != nil {
			return who, wire.Status(codes.Unauthenticated, err)
		}
	case pki.User:
		who.user = g.Store.User(who.Name)
		return who, checkUserKey(who, caller)
	default:
		return who, status.Errorf(codes.Unauthenticated, "the certificate is of the unknown kind %.20q", who.Role)
	}
	return who, nil
}

func checkNodeKey(ctx context.Context, who principal, node *storepb.Node) error {
	switch caller := sessionOf(ctx); {
	case bytes.Equal(node.GetKeyHash(), caller.keyHash), who.replaces(node.GetKeyHash()) && caller.issuer.Generation > node.CaGeneration:
		return nil
	case caller.issuer.Generation < node.GetCaGeneration():
		return reconnect(ctx, "the node's certificate has been replaced")
	}
	return status.Errorf(codes.Unauthenticated, "the node %s was removed from the cluster", who.Name)
}

func checkUserKey(who principal, caller *session) error {
	if who.Name != fsm.BuiltInAdmin {
		if known := who.user.GetKeyHash(); !bytes.Equal(known, caller.keyHash) && (!who.replaces(known) || caller.issuer.Generation == 0) {
			return status.Errorf(codes.Unauthenticated, "the user %s was removed", who.Name)
		}
		return nil
	}
	_, current, err := AdminKey(caller.issuer, who.user.Seed)
	if err != nil {
		return wire.Status(codes.FailedPrecondition, err)
	}
	if !bytes.Equal(current, caller.keyHash) {
		return status.Error(codes.Unauthenticated, "this admin.yaml was revoked: use the one that is now in the data folder of a master")
	}
	return nil
}

func checkDates(cert *x509.Certificate, now time.Time) error {
	switch {
	case now.Before(cert.NotBefore):
		return status.Errorf(codes.Unavailable, "the certificate is good from %s, and this master's clock says %s: the clock of a master is wrong",
			cert.NotBefore.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	case !now.After(cert.NotAfter):
		return nil
	case pki.IdentityOf(cert).Role == pki.User:
		return Expired(pki.IdentityOf(cert).Name, cert.NotAfter, now)
	}
	// Not a refusal: nodes and masters get a new one by themselves, and must keep what they came to deliver.
	return status.Error(codes.Unavailable, "the certificate has expired, and must be renewed first")
}

// Expired is the refusal of a user whose time is up.
func Expired(user string, expiry, now time.Time) error {
	remedy := "have an admin run `kmaster users renew " + user + "`, and try again"
	if user == fsm.BuiltInAdmin {
		remedy = "use the admin.yaml in the data folder of a running master, which is always current"
	}
	return status.Errorf(codes.Unauthenticated, "the certificate expired at %s, and the master's clock says %s: %s",
		expiry.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339), remedy)
}

// AdminKey returns the key of the built-in admin. It needs no commit, so every master has the same key from
// its first moment, with or without a quorum.
func AdminKey(authority *pki.Authority, seed string) (key *ecdsa.PrivateKey, hash []byte, err error) {
	return authority.DeriveKey("built-in admin " + seed)
}
