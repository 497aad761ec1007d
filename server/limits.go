package server

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/wire"
	"kmaster/server/limit"
)

// limitedOptions bounds what callers can make the master do, and counts their calls. Access is checked inside.
func (s *Server) limitedOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.InTapHandle(s.limiter.Admit),
		grpc.ChainUnaryInterceptor(s.limitCall, s.nameMastersOnCall, s.guardCall, s.chargeCall),
		grpc.ChainStreamInterceptor(s.limitStream, s.nameMastersOnStream, s.guardStream, s.chargeStream),
		grpc.MaxRecvMsgSize(wire.MaxMessage),
		grpc.MaxHeaderListSize(16 << 10),
		grpc.MaxConcurrentStreams(1024), // for masters; the limiter gives all others less
		grpc.ReadBufferSize(0),          // TLS has one already
		grpc.WriteBufferSize(8 << 10),   // a broadcast holds one for each minion
		grpc.StaticStreamWindowSize(wire.Window),
		grpc.StaticConnWindowSize(wire.Window),
		grpc.ConnectionTimeout(30 * time.Second),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 15 * time.Second, Timeout: 10 * time.Second}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	}
}

func (s *Server) limitCall(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	err = s.contain(ctx, info.FullMethod, func() (err error) {
		response, err = handler(ctx, request)
		return err
	})
	return response, err
}

func (s *Server) limitStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	return s.contain(stream.Context(), info.FullMethod, func() error { return handler(service, stream) })
}

// contain runs a call within its caller's share. A bug fails the call, and the master lives.
func (s *Server) contain(ctx context.Context, method string, handle func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("a call panicked", "method", method, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			err = status.Error(codes.Internal, "internal error, which is a bug in kmaster: see the master's log")
		}
		s.monitor.Called(method, status.Code(err))
		if s.idle != nil {
			s.idle()
		}
	}()
	call := limit.CallOf(ctx)
	if err := call.Begin(); err != nil {
		return err
	}
	defer call.End()
	if rules[method].who == anyone && strings.HasPrefix(method, "/kmaster.") { // it takes a token
		return call.Enrol(handle)
	}
	return handle()
}
