package server

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

// principal is a caller whose certificate the cluster still honours.
type principal struct {
	pki.Identity
	user *storepb.User // nil for a node or a master
}

type principalKey struct{}

func (s *Server) guardCall(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	var response any
	who, err := s.authorize(ctx, info.FullMethod)
	if err == nil {
		response, err = handler(context.WithValue(ctx, principalKey{}, who), request)
	}
	if err == nil {
		response, err = (&disclosure{who: who}).filter(ctx, response)
	}
	return response, s.conclude(ctx, info.FullMethod, err)
}

func (s *Server) guardStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	who, err := s.authorize(stream.Context(), info.FullMethod)
	if err == nil {
		err = s.whileEntitled(stream, who, func(stream grpc.ServerStream) error { return handler(service, stream) })
	}
	return s.conclude(stream.Context(), info.FullMethod, err)
}

// conclude gives an error its status, and logs a call that was refused for who made it.
func (s *Server) conclude(ctx context.Context, method string, err error) error {
	if errors.Is(err, cluster.ErrNotCommitted) {
		err = s.store.ExplainDisk(err)
	}
	err = toStatus(err)
	if code := status.Code(err); code == codes.PermissionDenied || code == codes.Unauthenticated {
		var who pki.Identity
		if cert := certificateOf(ctx); cert != nil {
			who = pki.IdentityOf(cert)
		}
		s.log.Warn("call refused", "method", method, "caller", who.Name, "kind", who.Role, "from", sourceOf(ctx), "reason", status.Convert(err).Message())
	}
	return err
}

// authorize runs for every call, since a connection can outlive its holder's rights.
func (s *Server) authorize(ctx context.Context, method string) (who principal, err error) {
	rule, listed := rules[method]
	if !listed {
		return who, status.Error(codes.PermissionDenied, "nobody may call "+method)
	}
	if rule.who != anyone && certificateOf(ctx) == nil {
		return who, status.Error(codes.Unauthenticated, "this needs a client certificate")
	}
	if err := checkProtocol(ctx, method); err != nil {
		return who, err
	}
	if !rule.noSync {
		if err := s.store.Sync(ctx); err != nil {
			return who, err
		}
	}
	if rule.who == anyone {
		return who, nil
	}
	who, err = s.authenticate(ctx)
	if err != nil && rule.noSync && who.Role == pki.User && who.user == nil { // this master may have yet to hear of the user
		if err = s.store.Sync(ctx); err == nil {
			who, err = s.authenticate(ctx)
		}
	}
	if err != nil {
		return who, err
	}
	if rule.who != holders { // after the check for removal, or a removed node would wait for a renewal for good
		err = checkDates(certificateOf(ctx), time.Now())
	}
	return who, cmp.Or(err, rule.admit(who))
}

// checkProtocol lets health checks pass, which other people's programs make.
func checkProtocol(ctx context.Context, method string) error {
	if strings.HasPrefix(method, "/"+healthpb.Health_ServiceDesc.ServiceName+"/") {
		return nil
	}
	_, err := wire.AgreeProtocol(ctx)
	return err
}

func checkDates(cert *x509.Certificate, now time.Time) error {
	switch {
	case now.Before(cert.NotBefore):
		return status.Errorf(codes.Unavailable, "the certificate is good from %s, and this master's clock says %s: the clock of a master is wrong",
			cert.NotBefore.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	case !now.After(cert.NotAfter):
		return nil
	case pki.IdentityOf(cert).Role == pki.User:
		return expired(pki.IdentityOf(cert).Name, cert.NotAfter, now)
	}
	// Not a refusal: nodes and masters get a new one by themselves, and must keep what they came to deliver.
	return status.Error(codes.Unavailable, "the certificate has expired, and must be renewed first")
}

func expired(user string, expiry, now time.Time) error {
	remedy := "have an admin run `kmaster users renew " + user + "`, and try again"
	if user == fsm.BuiltInAdmin {
		remedy = "use the admin.yaml in the data folder of a running master, which is always current"
	}
	return status.Errorf(codes.Unauthenticated, "the certificate expired at %s, and the master's clock says %s: %s",
		expiry.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339), remedy)
}

// authenticate looks up the holder of the caller's certificate in the state as it is now.
func (s *Server) authenticate(ctx context.Context) (principal, error) {
	caller := sessionOf(ctx)
	who := principal{Identity: pki.IdentityOf(caller.certificate)}
	switch who.Role {
	case pki.Minion:
		if !bytes.Equal(s.store.Node(who.Name).GetKeyHash(), caller.keyHash) {
			return who, status.Errorf(codes.Unauthenticated, "the node %s was removed from the cluster", who.Name)
		}
	case pki.Master:
		if err := s.store.CheckMember(who.Name); err != nil {
			return who, wire.Status(codes.Unauthenticated, err)
		}
	case pki.User:
		who.user = s.store.User(who.Name)
		return who, s.checkUserKey(who, caller.keyHash)
	default:
		return who, status.Errorf(codes.Unauthenticated, "the certificate is of the unknown kind %.20q", who.Role)
	}
	return who, nil
}

func (s *Server) checkUserKey(who principal, keyHash []byte) error {
	if who.Name != fsm.BuiltInAdmin {
		if !bytes.Equal(who.user.GetKeyHash(), keyHash) {
			return status.Errorf(codes.Unauthenticated, "the user %s was removed", who.Name)
		}
		return nil
	}
	_, current, err := s.adminKey(who.user.Seed)
	if err == nil && !bytes.Equal(current, keyHash) {
		return status.Error(codes.Unauthenticated, "this admin.yaml was revoked: use the one that is now in the data folder of a master")
	}
	return err
}

func (r rule) admit(who principal) error {
	rights := who.user.GetUser().GetRights()
	kind, within := "a node", []audience{minions, holders}
	switch who.Role {
	case pki.Master:
		kind, within = "a master", []audience{masters}
	case pki.User:
		kind, within = "a user with the role "+rights.Role, map[string][]audience{
			fsm.Viewer:   {holders, viewers},
			fsm.Operator: {holders, viewers, operators},
			fsm.Admin:    {holders, viewers, operators, admins},
		}[rights.Role]
	}
	switch {
	case !slices.Contains(within, r.who):
		return status.Errorf(codes.PermissionDenied, "this needs %s, and %s is %s", r.who, who.Name, kind)
	case rights.GetTarget() != "" && !r.limited:
		return status.Errorf(codes.PermissionDenied, "this is not open to %s, who is an operator limited to %q: ask an unlimited user", who.Name, rights.Target)
	}
	return nil
}

// caller names the user or node behind a call that was authorized. It is the only source of a caller's identity.
func caller(ctx context.Context) string { return pki.IdentityOf(certificateOf(ctx)).Name }

func storedUserOf(ctx context.Context) *storepb.User {
	who, _ := ctx.Value(principalKey{}).(principal)
	return who.user
}

// userOf returns the user behind a call, as it was when the call was authorized.
func userOf(ctx context.Context) *pb.User { return storedUserOf(ctx).GetUser() }

// commit records a change in the calling user's name. The state machine checks the user again, and audits it.
func (s *Server) commit(ctx context.Context, command *storepb.Command) error {
	command.User, command.UserKey = caller(ctx), storedUserOf(ctx).GetKeyHash()
	return s.store.Commit(command)
}

// auditDeed audits what the calling user is about to be given, where no other command would.
func (s *Server) auditDeed(ctx context.Context, deed *storepb.AuditEvent) error {
	return s.commit(ctx, &storepb.Command{Change: &storepb.Command_AuditEvent{AuditEvent: deed}})
}

// toStatus sorts errors into those that are worth a retry, which are Unavailable, and refusals.
func toStatus(err error) error {
	if errors.Is(err, cluster.ErrNoQuorum) {
		return wire.NoQuorum(err)
	}
	if _, ok := status.FromError(err); ok {
		return err
	}
	if errors.Is(err, cluster.ErrNotCommitted) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return status.Error(codes.Unavailable, err.Error())
	}
	return wire.Status(codes.FailedPrecondition, err)
}
