package server

import (
	"context"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"kmaster/internal/wire"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/upkeep"
)

func (s *Server) serve(listener net.Listener) error {
	tlsConfig, err := s.authority.ServerConfig(s.store.ID)
	if err != nil {
		return err
	}
	api := grpc.NewServer(
		grpc.Creds(credentials.NewTLS(tlsConfig)),
		grpc.UnaryInterceptor(s.guardCall),
		grpc.StreamInterceptor(s.guardStream),
		grpc.MaxRecvMsgSize(wire.MaxMessage),
		grpc.MaxConcurrentStreams(64),
		grpc.ReadBufferSize(4096), // there is one for each minion
		grpc.ConnectionTimeout(30*time.Second),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 15 * time.Second, Timeout: 10 * time.Second}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	)
	pb.RegisterEnrolmentServiceServer(api, &enrolmentAPI{Server: s})
	pb.RegisterMinionServiceServer(api, &minionAPI{Server: s})
	pb.RegisterOperatorServiceServer(api, &operatorAPI{Server: s})

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.dispatcher.Run(ctx) })
	running.Go(func() { (&upkeep.Keeper{Store: s.store, Online: s.dispatcher.Online, Log: s.log}).Run(ctx) })
	running.Go(func() { s.failed <- api.Serve(listener) })
	s.closers = append(s.closers, func() error {
		cancel() // first, so that nodes are not judged offline for the master's own stop
		api.Stop()
		running.Wait()
		return nil
	})
	return nil
}
