package server

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
)

// presenceAPI is how masters tell each other of their nodes.
type presenceAPI struct {
	storepb.UnimplementedPresenceServiceServer
	*Server
}

func (a *presenceAPI) Exchange(ctx context.Context, request *storepb.ExchangeRequest) (*storepb.ExchangeResponse, error) {
	return a.dispatcher.Exchange(caller(ctx), request)
}

func (a *presenceAPI) AskGrains(request *storepb.AskGrainsRequest, stream storepb.PresenceService_AskGrainsServer) error {
	return a.dispatcher.AskGrains(stream.Context(), request.Nodes, stream.Send)
}

// nameMasters lists the masters on a call's answer, even a refusal for want of a quorum, so that a node or a user
// knows where else to go. A master's calls are meant for one peer, and must not go elsewhere.
func (s *Server) nameMasters(ctx context.Context) {
	addresses, cert := s.dispatcher.Masters(), certificateOf(ctx)
	if len(addresses) > 1 && cert != nil && pki.IdentityOf(cert).Role != pki.Master {
		_ = grpc.SetHeader(ctx, metadata.MD{wire.MastersHeader: addresses}) // fails only once the call has ended
	}
}

func (s *Server) nameMastersOnCall(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	s.nameMasters(ctx)
	return handler(ctx, request)
}

func (s *Server) nameMastersOnStream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	s.nameMasters(stream.Context())
	return handler(service, stream)
}
