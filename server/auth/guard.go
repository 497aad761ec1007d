// Package auth decides who may call what. Every call passes the Guard (guard.go), which finds the holder of its
// certificate (authenticate.go) and looks the method up in one table that denies by default (rules.go). A stream ends
// when its caller loses those rights (revocation.go). Handlers keep limited operators to their own nodes and jobs
// with the checks in scope.go.
package auth

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

// Guard stands before every method. It is safe for concurrent use.
type Guard struct {
	Store *cluster.Store
	CAs   pki.CASource
	Log   *slog.Logger

	streams sync.Map // the open ones, as a set of *guardedStream
}

// Call is the interceptor of unary calls.
func (g *Guard) Call(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	who, err := g.authorize(ctx, info.FullMethod)
	if err == nil {
		response, err = handler(context.WithValue(ctx, principalKey{}, who), request)
	}
	g.logRefusal(ctx, info.FullMethod, err)
	return response, err
}

// Stream is the interceptor of streams.
func (g *Guard) Stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	who, err := g.authorize(stream.Context(), info.FullMethod)
	if err == nil {
		err = g.untilRevoked(stream, who, func(stream grpc.ServerStream) error { return handler(service, stream) })
	}
	g.logRefusal(stream.Context(), info.FullMethod, err)
	return err
}

// authorize runs for every call, since a connection can outlive its holder's rights.
func (g *Guard) authorize(ctx context.Context, method string) (who principal, err error) {
	rule, listed := rules[method]
	if !listed {
		return who, status.Error(codes.PermissionDenied, "nobody may call "+method)
	}
	if rule.who != anyone && Certificate(ctx) == nil {
		return who, status.Error(codes.Unauthenticated, "this needs a client certificate")
	}
	if err := checkProtocol(ctx, method); err != nil {
		return who, err
	}
	if !rule.noSync {
		if err := g.Store.Sync(ctx); err != nil {
			return who, err
		}
	}
	if rule.who == anyone {
		return who, nil
	}
	who, err = g.authenticate(ctx)
	if err != nil && rule.noSync && who.Role == pki.User && who.user == nil && status.Code(err) == codes.Unauthenticated { // this master may have yet to hear of the user
		if err = g.Store.Sync(ctx); err == nil {
			who, err = g.authenticate(ctx)
		}
	}
	if err != nil {
		return who, err
	}
	if rule.who != nodesAndUsers { // after the check for removal, or a removed node would wait for a renewal for good
		err = checkDates(Certificate(ctx), time.Now())
	}
	if err = cmp.Or(err, rule.admit(who)); err != nil || rule.noSync || who.Role == pki.User && who.Name == fsm.BuiltInAdmin {
		return who, err
	}
	return who, recordReissue(ctx, g.Store, who)
}

// checkProtocol lets health checks pass, which other people's programs make.
func checkProtocol(ctx context.Context, method string) error {
	if strings.HasPrefix(method, "/"+healthpb.Health_ServiceDesc.ServiceName+"/") {
		return nil
	}
	_, err := wire.AgreeProtocol(ctx)
	return err
}

// logRefusal logs a call that was refused for who made it, by the guard or by its handler.
func (g *Guard) logRefusal(ctx context.Context, method string, err error) {
	if code := status.Code(err); code != codes.PermissionDenied && code != codes.Unauthenticated {
		return
	}
	var who pki.Identity
	if cert := Certificate(ctx); cert != nil {
		who = pki.IdentityOf(cert)
	}
	g.Log.Warn("call refused", "method", method, "caller", who.Name, "kind", who.Role, "from", Source(ctx), "reason", status.Convert(err).Message())
}
