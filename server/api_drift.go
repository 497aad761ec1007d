package server

import (
	"context"
	"slices"
	"sync"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const (
	// driftBatch bounds the reports that one call holds at a time.
	driftBatch    = 500
	sharePatience = 5 * time.Second
)

// driftAPI answers from what nodes have already reported, to this master or another.
type driftAPI struct {
	pb.UnimplementedDriftServiceServer
	*Server
}

func (a *driftAPI) ListDrift(request *pb.ListDriftRequest, stream pb.DriftService_ListDriftServer) error {
	nodes, err := a.visibleNodes(stream.Context(), request.Target)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(nodes, driftBatch) {
		reports := a.gather(stream.Context(), batch)
		for _, node := range batch {
			latest := reports[node.Id].GetReport()
			if err := twinsError(node.Id, a.dispatcher.Twins(node.Id)); err != nil { // the word of one of two machines
				latest = &pb.DriftReport{Findings: wire.Failure(report.NodeFailed, err)}
			}
			if err := stream.Send(&pb.ListDriftResponse{
				Node: node.Id, Online: a.dispatcher.Online(node.Id), Revision: node.Desired.GetRevision(),
				FleetDefault: a.store.FleetDefault(), Report: latest,
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

// gather asks every master. The newest report counts, since a master can hold a stream that has died unnoticed.
func (a *driftAPI) gather(ctx context.Context, nodes []*storepb.Node) map[string]*pb.ShareDriftResponse {
	ctx, cancel := context.WithTimeout(ctx, sharePatience)
	defer cancel()
	request := &pb.ShareDriftRequest{}
	for _, node := range nodes {
		request.Nodes = append(request.Nodes, node.Id)
	}
	var mu sync.Mutex
	newest := map[string]*pb.ShareDriftResponse{}
	keep := func(shared *pb.ShareDriftResponse) error {
		mu.Lock()
		defer mu.Unlock()
		if other := newest[shared.Node]; other == nil || shared.AgeNanoseconds < other.AgeNanoseconds {
			newest[shared.Node] = shared
		}
		return nil
	}
	var asking sync.WaitGroup
	for _, member := range a.store.Roster().GetMembers() {
		if conn, answers := a.peers.Conn(member.Id); answers {
			asking.Go(func() { // after an error, that master's nodes are shown as having no report
				stream, err := pb.NewDriftServiceClient(conn).ShareDrift(ctx, request)
				for err == nil {
					var shared *pb.ShareDriftResponse
					if shared, err = stream.Recv(); err == nil {
						err = keep(shared)
					}
				}
			})
		}
	}
	_ = a.share(request, keep) // keep never fails
	asking.Wait()
	return newest
}

func (a *driftAPI) ShareDrift(request *pb.ShareDriftRequest, stream pb.DriftService_ShareDriftServer) error {
	return a.share(request, stream.Send)
}

func (a *driftAPI) share(request *pb.ShareDriftRequest, send func(*pb.ShareDriftResponse) error) error {
	for _, node := range request.Nodes {
		if latest, age := a.drift.Get(node); latest != nil {
			if err := send(&pb.ShareDriftResponse{Node: node, Report: latest, AgeNanoseconds: int64(age)}); err != nil {
				return err
			}
		}
	}
	return nil
}
