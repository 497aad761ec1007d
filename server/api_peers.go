package server

import (
	"context"
	"errors"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
)

type peerAPI struct {
	storepb.UnimplementedPeerServiceServer
	*Server
}

func (a *peerAPI) Raft(stream storepb.PeerService_RaftServer) error {
	return a.store.ServeRaft(stream.Context(), caller(stream.Context()), stream)
}

func (a *peerAPI) Greet(ctx context.Context, request *storepb.GreetRequest) (*storepb.GreetResponse, error) {
	if a.store.Err() != nil {
		return nil, errors.New("the master has halted")
	}
	if err := checkMasterAddress(request.Address); err != nil {
		return nil, err
	}
	a.peers.Heard(caller(ctx), request.Address)
	response := &storepb.GreetResponse{Version: wire.Protocol}
	if roster := a.store.Roster(); roster.GetEdition() > request.Edition {
		response.Roster = roster
	}
	return response, nil
}

func (a *peerAPI) Propose(ctx context.Context, request *storepb.ProposeRequest) (*storepb.Verdict, error) {
	if request.Command == nil {
		return nil, errors.New("the command is empty")
	}
	return a.store.Propose(ctx, request.Command)
}

func (a *peerAPI) ReadIndex(ctx context.Context, _ *storepb.ReadIndexRequest) (*storepb.Verdict, error) {
	return a.store.ReadIndex(ctx), nil
}

func (a *peerAPI) Term(context.Context, *storepb.TermRequest) (*storepb.TermResponse, error) {
	return &storepb.TermResponse{Term: a.store.Term()}, nil
}
