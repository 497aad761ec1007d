package server

import (
	"bytes"
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"kmaster/internal/report"
	"kmaster/internal/wire"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/limit"
	"kmaster/server/store"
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
		grpc.ReadBufferSize(4096),       // there is one for each minion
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

func (s *Server) chargeCall(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	call := limit.CallOf(ctx)
	if !call.FromMinion() {
		return handler(ctx, request)
	}
	if err := call.Pay(s.costsOf(caller(ctx), request)...); err != nil {
		return nil, err
	}
	// The claim that starts a task is a user's doing, so jobs may follow each other at any speed.
	claim, _ := request.(*pb.ClaimRequest)
	_, task := s.store.Task(claim.GetJob(), caller(ctx))
	response, err := handler(ctx, request)
	if err == nil && store.Status(task) == report.NodePending {
		call.Refund(limit.Render)
	}
	return response, err
}

func (s *Server) chargeStream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if call := limit.CallOf(stream.Context()); call.FromMinion() {
		stream = chargedStream{stream, s, call, caller(stream.Context())}
	}
	return handler(service, stream)
}

type chargedStream struct {
	grpc.ServerStream
	server *Server
	call   *limit.Call
	node   string
}

func (c chargedStream) RecvMsg(request any) error {
	if err := c.ServerStream.RecvMsg(request); err != nil {
		return err
	}
	return c.call.Pay(c.server.costsOf(c.node, request)...)
}

// costsOf lists the work that a node's request may cause.
func (s *Server) costsOf(node string, request any) []limit.Cost {
	costs, writes := []limit.Cost{limit.Message}, false
	differ := func(grains []byte) bool {
		return len(grains) > 0 && !bytes.Equal(grains, s.store.Node(node).GetGrains())
	}
	switch request := request.(type) {
	case *pb.ReportRequest, *pb.FetchBlobsRequest, *pb.FetchCARequest, *healthpb.HealthCheckRequest:
	case *pb.AttachRequest: // a pong writes once, for a job of a user's
		writes = differ(request.GetHello().GetGrains())
	case *pb.ClaimRequest:
		costs, writes = append(costs, limit.Render), differ(request.Grains)
	case *pb.QueryMineRequest:
		costs = append(costs, limit.MineQuery)
	case *pb.CertifyRequest, *pb.RenewRequest, *pb.FetchSharedKeyRequest:
		costs = append(costs, limit.Signature)
	default: // a new kind of request is dear until it has a price of its own
		costs, writes = append(costs, limit.Signature), true
	}
	if writes {
		costs = append(costs, limit.Write)
	}
	return costs
}
