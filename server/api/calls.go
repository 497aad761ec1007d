package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/server/auth"
	"kmaster/server/cluster"
	"kmaster/server/dispatch"
	"kmaster/server/limit"
	"kmaster/server/monitor"
)

// calls is the outermost interceptor: it counts each call, and gives its error a status.
type calls struct {
	store      *cluster.Store
	dispatcher *dispatch.Dispatcher
	monitor    *monitor.Monitor
	idle       func()
	log        *slog.Logger
}

func (c calls) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	err = c.run(ctx, info.FullMethod, func() (err error) {
		response, err = handler(ctx, request)
		return err
	})
	return response, err
}

func (c calls) stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	return c.run(stream.Context(), info.FullMethod, func() error { return handler(service, stream) })
}

// run runs a call within its caller's share. A bug fails the call, and the master lives.
func (c calls) run(ctx context.Context, method string, handle func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.log.Error("a call panicked", "method", method, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			err = status.Error(codes.Internal, "internal error, which is a bug in kmaster: see the master's log")
		}
		c.monitor.Called(method, status.Code(err))
		if c.idle != nil {
			c.idle()
		}
	}()
	call := limit.CallOf(ctx)
	if err := call.Begin(); err != nil {
		return err
	}
	defer call.End()
	c.nameMasters(ctx)
	if auth.TakesToken(method) {
		return call.Enrol(func() error { return c.toStatus(handle()) })
	}
	return c.toStatus(handle())
}

// nameMasters lists the masters on a call's answer, even a refusal for want of a quorum, so that a node or a user
// knows where else to go. A master's calls are meant for one peer, and must not go elsewhere.
func (c calls) nameMasters(ctx context.Context) {
	addresses, cert := c.dispatcher.Masters(), auth.Certificate(ctx)
	if len(addresses) > 1 && cert != nil && pki.IdentityOf(cert).Role != pki.Master {
		_ = grpc.SetHeader(ctx, metadata.MD{wire.MastersHeader: addresses}) // fails only once the call has ended
	}
}

// toStatus sorts errors into those that are worth a retry, which are Unavailable, and refusals.
func (c calls) toStatus(err error) error {
	if errors.Is(err, cluster.ErrNotCommitted) {
		err = c.store.ExplainDisk(err)
	}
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
