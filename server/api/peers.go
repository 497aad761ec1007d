package api

import (
	"context"
	"errors"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/auth"
	"kmaster/server/cluster"
	"kmaster/server/cluster/peers"
)

type peerService struct {
	storepb.UnimplementedPeerServiceServer
	store *cluster.Store
	peers *peers.Pool
}

func (s *peerService) Raft(stream storepb.PeerService_RaftServer) error {
	return s.store.ServeRaft(stream.Context(), auth.Caller(stream.Context()), stream)
}

func (s *peerService) Greet(ctx context.Context, request *storepb.GreetRequest) (*storepb.GreetResponse, error) {
	if s.store.Err() != nil {
		return nil, errors.New("the master has halted")
	}
	if err := wire.CheckMasterAddress(request.Address); err != nil {
		return nil, err
	}
	s.peers.Heard(auth.Caller(ctx), request.Address)
	response := &storepb.GreetResponse{Version: wire.Protocol}
	if roster := s.store.Roster(); roster.GetEdition() > request.Edition {
		response.Roster = roster
	}
	return response, nil
}

func (s *peerService) Propose(ctx context.Context, request *storepb.ProposeRequest) (*storepb.Verdict, error) {
	if request.Command == nil {
		return nil, errors.New("the command is empty")
	}
	return s.store.Propose(ctx, request.Command)
}

func (s *peerService) ReadIndex(ctx context.Context, _ *storepb.ReadIndexRequest) (*storepb.Verdict, error) {
	return s.store.ReadIndex(ctx), nil
}

func (s *peerService) Term(context.Context, *storepb.TermRequest) (*storepb.TermResponse, error) {
	return &storepb.TermResponse{Term: s.store.Term()}, nil
}
