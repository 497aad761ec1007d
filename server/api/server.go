// Package api is the master's gRPC services, each in the files that bear its name. Package auth decides who may call
// them, and package work what a job does. Around every call are calls.go, disclose.go for the answers to users, and
// node_costs.go for the requests of nodes.
package api

import (
	"log/slog"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
	"kmaster/server/auth"
	"kmaster/server/blobsync"
	"kmaster/server/cluster"
	"kmaster/server/cluster/peers"
	"kmaster/server/dispatch"
	"kmaster/server/keys"
	"kmaster/server/limit"
	"kmaster/server/monitor"
	"kmaster/server/relay"
	"kmaster/server/rotation"
	"kmaster/server/targeting"
	"kmaster/server/work"
)

// Parts is what a running master is made of. Each service is given only those that it needs.
type Parts struct {
	Advertised  string // the address at which others reach this master
	SealKeyPath string
	Grace       time.Duration // how long anything outlives its last use
	Idle        func()        // called when a call ends; may be nil
	Log         *slog.Logger

	Store        *cluster.Store
	Peers        *peers.Pool
	Blobs, Packs *blob.Store     // this master's files of revisions, and its packs of results
	Copies       blobsync.Stores // the same, across the cluster
	CAs          pki.CASource    // the cluster's own
	Keyring      keys.Keyring
	Assigner     *assign.Assigner
	Mine         *assign.Mine
	Dispatcher   *dispatch.Dispatcher
	Selector     *targeting.Selector
	Jobs         *work.Jobs
	KeyKinds     rotation.Kinds
	Guard        *auth.Guard
	Limiter      *limit.Limiter
	Monitor      *monitor.Monitor
}

// NewServer returns a gRPC server with every service. A call passes the interceptors in the order of their chain.
func NewServer(p Parts) (*grpc.Server, error) {
	tlsConfig, err := p.CAs.ServerConfig(p.Store.ID)
	if err != nil {
		return nil, err
	}
	outer := calls{store: p.Store, dispatcher: p.Dispatcher, monitor: p.Monitor, idle: p.Idle, log: p.Log}
	nodes := nodeCosts{store: p.Store}
	server := grpc.NewServer(
		grpc.Creds(auth.Credentials(p.Limiter.Credentials(credentials.NewTLS(tlsConfig)), p.CAs)),
		grpc.InTapHandle(p.Limiter.Admit),
		grpc.ChainUnaryInterceptor(outer.unary, p.Guard.Call, discloseUnary, nodes.unary),
		grpc.ChainStreamInterceptor(outer.stream, p.Guard.Stream, discloseStream, nodes.stream),
		grpc.MaxRecvMsgSize(wire.MaxMessage),
		grpc.MaxHeaderListSize(16<<10),
		grpc.MaxConcurrentStreams(1024), // for masters; the limiter gives all others less
		grpc.ReadBufferSize(0),          // TLS has one already
		grpc.WriteBufferSize(8<<10),     // a broadcast holds one for each minion
		grpc.StaticStreamWindowSize(wire.Window),
		grpc.StaticConnWindowSize(wire.Window),
		grpc.ConnectionTimeout(30*time.Second),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 15 * time.Second, Timeout: 10 * time.Second}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	)
	register(server, p)
	return server, nil
}

func register(to grpc.ServiceRegistrar, p Parts) {
	drift := &dispatch.DriftReports{}
	healthpb.RegisterHealthServer(to, p.Monitor.Health)

	// For users.
	pb.RegisterOperatorServiceServer(to, &operatorService{
		store: p.Store, jobs: p.Jobs, selector: p.Selector, dispatcher: p.Dispatcher, assigner: p.Assigner,
		keyring: p.Keyring, blobs: p.Blobs, copies: p.Copies, grace: p.Grace,
	})
	pb.RegisterUserServiceServer(to, &userService{store: p.Store, address: p.Advertised})
	pb.RegisterMastersServiceServer(to, &mastersService{store: p.Store, copies: p.Copies})
	pb.RegisterBackupServiceServer(to, &backupService{store: p.Store, blobs: p.Blobs, packs: p.Packs, copies: p.Copies, seal: p.Keyring.Seal})
	pb.RegisterSecretServiceServer(to, &secretService{keyring: p.Keyring})
	pb.RegisterDriftServiceServer(to, &driftService{store: p.Store, selector: p.Selector, dispatcher: p.Dispatcher, peers: p.Peers, drift: drift})
	pb.RegisterKeyServiceServer(to, &keyService{store: p.Store, dispatcher: p.Dispatcher, kinds: p.KeyKinds, keyring: p.Keyring})
	pb.RegisterTriggerServiceServer(to, &triggerService{store: p.Store})
	pb.RegisterEventServiceServer(to, &eventService{store: p.Store, dispatcher: p.Dispatcher}) // and for nodes

	// For users, nodes and other masters.
	pb.RegisterCopyServiceServer(to, &copyService{store: p.Store, relay: &relay.Relay{Store: p.Store, Peers: p.Peers}})

	// For nodes.
	pb.RegisterEnrolmentServiceServer(to, &enrolmentService{store: p.Store, cas: p.CAs, log: p.Log})
	minions := &minionService{
		store: p.Store, guard: p.Guard, jobs: p.Jobs, dispatcher: p.Dispatcher, assigner: p.Assigner, mine: p.Mine,
		keyring: p.Keyring, copies: p.Copies, drift: drift, log: p.Log,
	}
	pb.RegisterMinionServiceServer(to, minions)
	pb.RegisterMineServiceServer(to, &mineService{minions: minions})

	// For other masters.
	storepb.RegisterJoinServiceServer(to, &joinService{store: p.Store, log: p.Log, seal: p.Keyring.Seal})
	storepb.RegisterPeerServiceServer(to, &peerService{store: p.Store, peers: p.Peers})
	storepb.RegisterSealServiceServer(to, rotation.SealService{Store: p.Store, Seal: p.Keyring.Seal})
	storepb.RegisterPresenceServiceServer(to, &presenceService{dispatcher: p.Dispatcher})
	storepb.RegisterReplicaServiceServer(to, blobsync.Service{Stores: p.Copies})
}
