package api

import (
	"context"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/auth"
	"kmaster/server/dispatch"
)

// presenceService is how masters tell each other of their nodes.
type presenceService struct {
	storepb.UnimplementedPresenceServiceServer
	dispatcher *dispatch.Dispatcher
}

func (s *presenceService) Exchange(ctx context.Context, request *storepb.ExchangeRequest) (*storepb.ExchangeResponse, error) {
	return s.dispatcher.Exchange(auth.Caller(ctx), request)
}

func (s *presenceService) AskGrains(request *storepb.AskGrainsRequest, stream storepb.PresenceService_AskGrainsServer) error {
	return s.dispatcher.AskGrains(stream.Context(), request.Nodes, stream.Send)
}
