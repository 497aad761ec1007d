package api

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
	"kmaster/server/auth"
	"kmaster/server/blobsync"
	"kmaster/server/cluster"
	"kmaster/server/dispatch"
	"kmaster/server/fsm"
	"kmaster/server/keys"
	"kmaster/server/work"
)

// minionService trusts nothing that a node sends. Its other methods are in the minion_ files.
type minionService struct {
	pb.UnimplementedMinionServiceServer
	store      *cluster.Store
	guard      *auth.Guard
	jobs       *work.Jobs
	dispatcher *dispatch.Dispatcher
	assigner   *assign.Assigner
	mine       *assign.Mine
	keyring    keys.Keyring
	copies     blobsync.Stores
	drift      *dispatch.DriftReports
	log        *slog.Logger
}

func (s *minionService) Attach(stream pb.MinionService_AttachServer) error {
	ctx := stream.Context()
	node := auth.Caller(ctx)
	protocol, err := wire.AgreeProtocol(ctx)
	if err != nil {
		return err
	}
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if first.GetHello() == nil {
		return errors.New("the stream must open with a hello")
	}
	if err := s.updateGrains(node, first.GetHello().Grains); err != nil {
		return err
	}
	from, _ := peer.FromContext(ctx)
	session := s.dispatcher.Attach(node, from.Addr.String(), protocol)
	defer session.Detach()
	session.Hello(first.GetHello())
	if err := s.dispatcher.Announce(ctx); err != nil {
		return err
	}
	told := &pb.MasterAddresses{Addresses: s.dispatcher.Masters()}
	welcome := &pb.Welcome{Protocol: protocol, HeartbeatInterval: durationpb.New(s.dispatcher.HeartbeatInterval()), Masters: told}
	welcome.Latest = fsm.LatestApply(s.store.Node(node))
	if err := stream.Send(&pb.AttachResponse{Message: &pb.AttachResponse_Welcome{Welcome: welcome}}); err != nil {
		return err
	}

	gone := make(chan error, 1)
	drift := s.drift.Open(node)
	defer drift.Close()
	go func() { gone <- s.receive(stream, session, node, drift) }()
	for asked := protocol < reissueProtocol; ; {
		select {
		case err := <-gone:
			return err
		case err := <-session.Dropped:
			return err
		case <-s.dispatcher.Isolated():
			return dispatch.ErrIsolated
		case <-session.Wake:
		}
		if err := s.guard.Recheck(ctx); err != nil {
			return err
		}
		if addresses := s.dispatcher.Masters(); !slices.Equal(addresses, told.Addresses) {
			told = &pb.MasterAddresses{Addresses: addresses}
			if err := stream.Send(&pb.AttachResponse{Message: &pb.AttachResponse_Masters{Masters: told}}); err != nil {
				return err
			}
		}
		if replace := keyToReplace(s.store.Node(node), s.store.Authority()); replace != nil && !asked {
			asked = true
			if err := stream.Send(&pb.AttachResponse{Message: &pb.AttachResponse_ReplaceKey{ReplaceKey: replace}}); err != nil {
				return err
			}
		}
		if err := s.sendRequests(stream, session, node); err != nil {
			return err
		}
	}
}

// sendRequests sends what the node has yet to be asked and offered.
func (s *minionService) sendRequests(stream pb.MinionService_AttachServer, session *dispatch.Session, node string) error {
	if number := session.NewQuestion(); number != 0 {
		known := sha256.Sum256(s.store.Node(node).GetGrains())
		question := &pb.GrainsQuestion{Number: number, KnownHash: known[:]}
		if err := stream.Send(&pb.AttachResponse{Message: &pb.AttachResponse_AskGrains{AskGrains: question}}); err != nil {
			return err
		}
	}
	offers := session.NewOffers()
	if probe := session.Probe(); probe != nil {
		offers = slices.Insert(offers, 0, probe)
	}
	for _, offer := range offers {
		offer, err := s.withCall(stream.Context(), node, offer)
		if err != nil {
			return err
		} else if offer == nil {
			continue
		}
		if err := stream.Send(&pb.AttachResponse{Message: &pb.AttachResponse_Offer{Offer: offer}}); err != nil {
			return err
		}
	}
	return nil
}

func (s *minionService) receive(stream pb.MinionService_AttachServer, session *dispatch.Session, node string, drift *dispatch.DriftSlot) error {
	for {
		request, err := stream.Recv()
		switch {
		case err != nil:
		case request.GetDrift() != nil:
			session.Drift(request.GetDrift())
			err = drift.Put(request.GetDrift())
		case request.GetGrains() != nil:
			err = s.takeGrains(session, node, request.GetGrains())
		case request.GetAnswer() != nil:
			err = s.takeAnswer(stream.Context(), node, request.GetAnswer())
		case request.GetPong() != "":
			if !session.TakePong(request.GetPong()) {
				err = s.takePong(stream.Context(), node, request.GetPong())
			}
		default:
			err = s.takeHeartbeat(node, request.GetHeartbeat())
		}
		if err != nil {
			return err
		}
	}
}

func (s *minionService) takeGrains(session *dispatch.Session, node string, answer *pb.GrainsAnswer) error {
	if err := s.updateGrains(node, answer.Grains); err != nil {
		return err
	}
	fault := ""
	if answer.Error != "" {
		fault = fmt.Sprintf("it cannot gather them (%.200q)", answer.Error)
	}
	session.TakeGrains(answer.Number, fault)
	return nil
}

func (s *minionService) takePong(ctx context.Context, node, id string) error {
	if job, task := s.store.Task(id, node); job.GetSpec().GetPing() == nil || fsm.Status(task) != report.NodePending {
		return nil // a repeat, or too late
	}
	if err := duplicatesError(node, s.dispatcher.AwaitDuplicates(ctx, node)); err != nil {
		return s.dispatcher.End(ctx, id, node, wire.Failure(report.NodeFailed, err))
	}
	return s.dispatcher.End(ctx, id, node, work.Pong())
}

func (s *minionService) takeHeartbeat(node string, beat *pb.Heartbeat) error {
	if err := wire.CheckID("job", beat.GetJob()); err != nil {
		return err
	}
	progress := beat.GetProgress()
	s.dispatcher.Beat(node, &pb.Heartbeat{Job: beat.Job, Progress: &pb.Progress{
		Done: progress.GetDone(), Total: progress.GetTotal(), Running: fmt.Sprintf("%.200s", progress.GetRunning()),
	}})
	return nil
}

// updateGrains writes to the log only if the grains have changed. Empty grains mean that there is no news.
func (s *minionService) updateGrains(node string, grains []byte) error {
	if len(grains) == 0 || bytes.Equal(grains, s.store.Node(node).GetGrains()) {
		return nil
	}
	if _, err := wire.DecodeGrains(grains); err != nil {
		return err
	}
	return s.store.Commit(&storepb.Command{Change: &storepb.Command_SetGrains{SetGrains: &storepb.SetGrains{Node: node, Grains: grains}}})
}
