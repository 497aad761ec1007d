package server

import (
	"context"
	"net"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/scheduler"
)

// operatorAPI has its methods in the api_ files, by topic.
type operatorAPI struct {
	pb.UnimplementedOperatorServiceServer
	*Server
}

func (s *Server) serve(listener net.Listener, dataDir string) error {
	tlsConfig, err := s.authority.ServerConfig(s.store.ID)
	if err != nil {
		return err
	}
	api := grpc.NewServer(append(s.limitedOptions(), grpc.Creds(sessionCredentials{s.limiter.Credentials(credentials.NewTLS(tlsConfig))}))...)
	healthpb.RegisterHealthServer(api, s.monitor.Health)
	pb.RegisterEnrolmentServiceServer(api, &enrolmentAPI{Server: s})
	s.registerCluster(api, dataDir)
	storepb.RegisterPresenceServiceServer(api, &presenceAPI{Server: s})
	pb.RegisterBackupServiceServer(api, &backupAPI{Server: s, dataDir: dataDir})
	pb.RegisterMinionServiceServer(api, &minionAPI{Server: s})
	pb.RegisterOperatorServiceServer(api, scopedAPI{&operatorAPI{Server: s}})
	pb.RegisterDriftServiceServer(api, &driftAPI{Server: s})
	pb.RegisterUserServiceServer(api, &userAPI{Server: s})

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.monitor.Run(ctx) })
	running.Go(func() { s.dispatcher.Run(ctx) })
	running.Go(func() { s.janitor.Run(ctx) })
	running.Go(func() {
		s.store.WhileLeading(ctx, (&scheduler.Scheduler{Store: s.store, Catalog: s.catalog, Online: s.dispatcher.Attached, Log: s.log}).Run)
	})
	running.Go(func() { s.failed <- api.Serve(listener) })
	s.closers = append(s.closers, func() error {
		cancel() // first, so that nodes are not judged offline for the master's own stop
		s.store.Withdraw()
		s.limiter.Close()
		api.Stop()
		running.Wait()
		return nil
	})
	return nil
}
