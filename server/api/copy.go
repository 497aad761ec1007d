package api

import (
	"errors"
	"fmt"

	"kmaster/internal/api/report"
	"kmaster/internal/api/transfer"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
	"kmaster/server/limit"
	"kmaster/server/relay"
)

type copyService struct {
	pb.UnimplementedCopyServiceServer
	store *cluster.Store
	relay *relay.Relay
}

func (s *copyService) Serve(stream pb.CopyService_ServeServer) error {
	pairing, err := pairingOf(stream)
	if err != nil {
		return err
	}
	job, user := s.store.Job(pairing.Job), auth.Caller(stream.Context())
	switch {
	case job.GetSpec().GetCopy() == nil || job.User != user:
		return auth.Denied(fmt.Errorf("%s has started no copy with the ID %.64q", user, pairing.Job))
	case job.Finished != nil:
		return fmt.Errorf("the job %s has ended", job.Id)
	}
	return s.relay.Serve(stream.Context(), job.Id, stream)
}

func (s *copyService) Transfer(stream pb.CopyService_TransferServer) error {
	pairing, err := pairingOf(stream)
	if err != nil {
		return err
	}
	ctx := stream.Context()
	node := auth.Caller(ctx)
	job, task := s.store.Task(pairing.Job, node)
	if job.GetSpec().GetCopy() == nil || fsm.Status(task) != report.NodeRunning {
		return errors.New("this node is not running such a copy")
	}
	return s.relay.Transfer(ctx, job.Id, node, refundedStream{stream, limit.CallOf(ctx)})
}

// Relay takes the other master's word for the node, as that master has checked it.
func (s *copyService) Relay(stream pb.CopyService_RelayServer) error {
	pairing, err := pairingOf(stream)
	if err != nil {
		return err
	}
	return s.relay.TransferHere(stream.Context(), pairing.Job, pairing.Node, stream)
}

func pairingOf(stream transfer.Stream) (*pb.CopyPairing, error) {
	first, err := stream.Recv()
	if err == nil && first.GetPairing() == nil {
		err = errors.New("the stream must open with a pairing")
	}
	return first.GetPairing(), err
}

// refundedStream keeps a file that a user has asked for out of its node's byte rate. It is read only as fast as the user
// takes it, and the user hangs up on a node that sends more than it should.
type refundedStream struct {
	transfer.Stream
	call *limit.Call
}

func (s refundedStream) Recv() (*pb.CopyPiece, error) {
	piece, err := s.Stream.Recv()
	s.call.RefundBytes(min(len(piece.GetData()), transfer.PieceSize))
	return piece, err
}
