package server

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"kmaster/internal/pki"
	"kmaster/internal/wire"
	"kmaster/server/store"
)

func (s *Server) guardCall(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if err := s.authorize(ctx, info.FullMethod); err != nil {
		return nil, err
	}
	response, err := handler(ctx, request)
	return response, toStatus(err)
}

func (s *Server) guardStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if err := s.authorize(stream.Context(), info.FullMethod); err != nil {
		return err
	}
	return toStatus(handler(service, stream))
}

func (s *Server) authorize(ctx context.Context, method string) error {
	rule, listed := rules[method]
	if !listed {
		return status.Error(codes.PermissionDenied, "nobody may call "+method)
	}
	if rule.who != anyone && certificateOf(ctx) == nil {
		return status.Error(codes.Unauthenticated, "this needs a client certificate")
	}
	if rule.who != anyone {
		who, err := s.authenticate(ctx)
		if err != nil {
			return err
		}
		audienceOf := map[pki.Role][]audience{pki.Minion: {minions}, pki.Master: {masters}, pki.Admin: {viewers, operators, admins}}
		if !slices.Contains(audienceOf[who.Role], rule.who) {
			return status.Errorf(codes.PermissionDenied, "this needs %s, and the caller's certificate has the role %s", rule.who, who.Role)
		}
	}
	if protocol := metadata.ValueFromIncomingContext(ctx, wire.ProtocolHeader); len(protocol) != 1 || protocol[0] != strconv.Itoa(wire.Protocol) {
		return status.Errorf(codes.Unimplemented, "the master speaks protocol %d and the caller %.8s: upgrade the older one", wire.Protocol, protocol)
	}
	return nil
}

// authenticate runs for every call, since a connection can outlive its certificate or its node.
func (s *Server) authenticate(ctx context.Context) (pki.Identity, error) {
	cert := certificateOf(ctx)
	if cert == nil {
		return pki.Identity{}, status.Error(codes.Unauthenticated, "this needs a client certificate")
	}
	if time.Now().After(cert.NotAfter) {
		return pki.Identity{}, status.Error(codes.Unauthenticated, "the client certificate has expired")
	}
	who := pki.IdentityOf(cert)
	if who.Role == pki.Minion && !bytes.Equal(s.store.Node(who.Name).GetKeyHash(), pki.KeyHash(cert.RawSubjectPublicKeyInfo)) {
		return pki.Identity{}, status.Errorf(codes.Unauthenticated, "the node %s was removed from the cluster", who.Name)
	}
	return who, nil
}

func certificateOf(ctx context.Context) *x509.Certificate {
	if p, ok := peer.FromContext(ctx); ok {
		if info, ok := p.AuthInfo.(credentials.TLSInfo); ok && len(info.State.PeerCertificates) > 0 {
			return info.State.PeerCertificates[0]
		}
	}
	return nil
}

// caller names the user or node behind a call that was authorized. It is the only source of a caller's identity.
func caller(ctx context.Context) string { return pki.IdentityOf(certificateOf(ctx)).Name }

// toStatus sorts errors into those that are worth a retry, which are Unavailable, and refusals.
func toStatus(err error) error {
	if _, ok := status.FromError(err); ok {
		return err
	}
	if errors.Is(err, store.ErrNotCommitted) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return status.Error(codes.Unavailable, err.Error())
	}
	return status.Error(codes.FailedPrecondition, wire.Text(err.Error()))
}
