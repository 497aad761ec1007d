package server

import (
	"bytes"
	"context"

	"google.golang.org/grpc"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"kmaster/internal/api/report"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
	"kmaster/server/limit"
)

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
	if err == nil && fsm.Status(task) == report.NodePending {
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
		writes = differ(request.GetHello().GetGrains()) || differ(request.GetGrains().GetGrains())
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
