package api

import (
	"bytes"
	"context"

	"google.golang.org/grpc"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"kmaster/internal/api/minedata"
	"kmaster/internal/api/report"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
	"kmaster/server/limit"
)

// nodeCosts is the interceptor that makes a node wait, if its requests cause more work than its limits allow.
type nodeCosts struct{ store *cluster.Store }

func (n nodeCosts) unary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	call := limit.CallOf(ctx)
	if !call.FromMinion() {
		return handler(ctx, request)
	}
	if err := call.Spend(n.of(auth.Caller(ctx), request)...); err != nil {
		return nil, err
	}
	// The claim that starts a task is a user's doing, so jobs may follow each other at any speed.
	claim, _ := request.(*pb.ClaimRequest)
	_, task := n.store.Task(claim.GetJob(), auth.Caller(ctx))
	response, err := handler(ctx, request)
	if err == nil && fsm.Status(task) == report.NodePending {
		call.Refund(limit.Render)
	}
	return response, err
}

func (n nodeCosts) stream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if call := limit.CallOf(stream.Context()); call.FromMinion() {
		stream = meteredStream{stream, n, call, auth.Caller(stream.Context())}
	}
	return handler(service, stream)
}

type meteredStream struct {
	grpc.ServerStream
	costs nodeCosts
	call  *limit.Call
	node  string
}

func (c meteredStream) RecvMsg(request any) error {
	if err := c.ServerStream.RecvMsg(request); err != nil {
		return err
	}
	return c.call.Spend(c.costs.of(c.node, request)...)
}

// of lists the work that a node's request may cause.
func (n nodeCosts) of(node string, request any) []limit.Cost {
	costs, writes := []limit.Cost{limit.Message}, false
	differ := func(grains []byte) bool {
		return len(grains) > 0 && !bytes.Equal(grains, n.store.Node(node).GetGrains())
	}
	switch request := request.(type) {
	case *pb.ReportRequest, *pb.JobHasNodesRequest, *pb.FetchBlobsRequest, *pb.CopyPiece, *pb.FetchCARequest, *healthpb.HealthCheckRequest:
	case *pb.SendEventRequest: // its handler refuses what is too much, so that no state waits
	case *pb.AttachRequest: // a pong writes once, for a job of a user's
		writes = differ(request.GetHello().GetGrains()) || differ(request.GetGrains().GetGrains())
	case *pb.ClaimRequest:
		costs, writes = append(costs, limit.Render), differ(request.Grains)
	case *pb.QueryMineRequest:
		costs = append(costs, limit.MineQuery)
	case *pb.ChangeMineRequest:
		if minedata.Check(request.Change) == nil {
			writes, _ = minedata.Differs(n.store.Node(node).GetMine(), request.Change) // its handler refuses what is too much
		}
		costs, writes = append(costs, limit.MineQuery), writes || differ(request.Grains)
	case *pb.FetchMinePillarRequest:
		costs = append(costs, limit.Render)
	case *pb.CertifyRequest, *pb.RenewRequest, *pb.FetchSharedKeyRequest:
		costs = append(costs, limit.Signature)
	default: // a new kind of request counts as costly until it has a case of its own
		costs, writes = append(costs, limit.Signature), true
	}
	if writes {
		costs = append(costs, limit.Write)
	}
	return costs
}
