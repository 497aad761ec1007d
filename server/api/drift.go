package api

import (
	"context"
	"slices"
	"sync"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
	"kmaster/server/cluster/peers"
	"kmaster/server/dispatch"
	"kmaster/server/targeting"
)

const (
	// driftBatch bounds the reports that one call holds at a time.
	driftBatch   = 500
	shareTimeout = 5 * time.Second
)

// driftService answers from what nodes have already reported, to this master or another.
type driftService struct {
	pb.UnimplementedDriftServiceServer
	store      *cluster.Store
	selector   *targeting.Selector
	dispatcher *dispatch.Dispatcher
	peers      *peers.Pool
	drift      *dispatch.DriftReports
}

func (s *driftService) ListDrift(request *pb.ListDriftRequest, stream pb.DriftService_ListDriftServer) error {
	nodes, err := s.selector.Visible(stream.Context(), request.Target)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(nodes, driftBatch) {
		reports := s.gather(stream.Context(), batch)
		for _, node := range batch {
			latest := reports[node.Id].GetReport()
			if err := duplicatesError(node.Id, s.dispatcher.Duplicates(node.Id)); err != nil { // the word of one of two machines
				latest = &pb.DriftReport{Findings: wire.Failure(report.NodeFailed, err)}
			}
			if err := stream.Send(&pb.ListDriftResponse{
				Node: node.Id, Online: s.dispatcher.Online(node.Id), Revision: node.Desired.GetRevision(),
				FleetDefault: s.store.FleetDefault(), Report: latest,
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

// gather asks every master. The newest report counts, since a master can hold a stream that has died unnoticed.
func (s *driftService) gather(ctx context.Context, nodes []*storepb.Node) map[string]*pb.ShareDriftResponse {
	ctx, cancel := context.WithTimeout(ctx, shareTimeout)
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
	for _, member := range s.store.Roster().GetMembers() {
		if conn, answers := s.peers.Conn(member.Id); answers {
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
	_ = s.share(request, keep) // keep never fails
	asking.Wait()
	return newest
}

func (s *driftService) ShareDrift(request *pb.ShareDriftRequest, stream pb.DriftService_ShareDriftServer) error {
	return s.share(request, stream.Send)
}

func (s *driftService) share(request *pb.ShareDriftRequest, send func(*pb.ShareDriftResponse) error) error {
	for _, node := range request.Nodes {
		if latest, age := s.drift.Get(node); latest != nil {
			if err := send(&pb.ShareDriftResponse{Node: node, Report: latest, AgeNanoseconds: int64(age)}); err != nil {
				return err
			}
		}
	}
	return nil
}
