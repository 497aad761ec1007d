// Package server is the master: it serves the gRPC API on one port, on top of the replicated state.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/pki"
	"kmaster/internal/base/datadir"
	"kmaster/server/assign"
	"kmaster/server/blobsync"
	"kmaster/server/cluster"
	"kmaster/server/cluster/peers"
	"kmaster/server/dispatch"
	"kmaster/server/keys"
	"kmaster/server/limit"
	"kmaster/server/monitor"
	"kmaster/server/retention"
)

const (
	dataVersion = 1
	// DefaultLostAfter is how long a node may be silent in mid-job.
	DefaultLostAfter = 30 * time.Second
	minLostAfter     = 100 * time.Millisecond
)

// Config is how to run a master.
type Config struct {
	DataDir   string
	Listen    string        // HOST:PORT; port 0 picks a free one
	Advertise string        // the address that others are told, if it is not the one listened on
	LostAfter time.Duration // how long a running node may be silent; 0 is the default
	Log       *slog.Logger

	Keep retention.Settings
	Idle func() // called when a call ends; may be nil

	Join  []string // masters of the cluster to join, unless the data folder is part of it already
	Token string   // made with --for master

	MetricsListen   string        // HOST:PORT for metrics over HTTP; empty is none
	CertificateLife time.Duration // of masters, nodes and users; 0 is the default
}

// Server is a running master.
type Server struct {
	address    string
	log        *slog.Logger
	idle       func()
	store      *cluster.Store
	blobs      *blob.Store
	packs      *blob.Store
	janitor    *retention.Janitor
	peers      *peers.Pool
	blobCopies *blobsync.Set
	packCopies *blobsync.Set
	authority  *pki.Authority
	keyring    keys.Keyring
	catalog    *assign.Assigner
	mine       *assign.Mine
	dispatcher *dispatch.Dispatcher
	drift      dispatch.DriftReports
	failed     chan error
	closers    []func() error // run last to first

	limiter        *limit.Limiter
	monitor        *monitor.Monitor
	metricsAddress string

	streams sync.Map // the open ones, as a set of *guardedStream
}

// Start returns once the master serves and admin.yaml is written. The context bounds only the start.
func Start(ctx context.Context, config Config) (*Server, error) {
	s := &Server{log: config.Log, idle: config.Idle, failed: make(chan error, 1)}
	if err := s.start(ctx, config); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, config Config) error {
	if config.LostAfter = cmp.Or(config.LostAfter, DefaultLostAfter); config.LostAfter < minLostAfter {
		return fmt.Errorf("--lost-after must be at least %s", minLostAfter)
	}
	if config.CertificateLife != 0 && config.CertificateLife < minCertificateLife {
		return fmt.Errorf("--certificate-life must be at least %s", minCertificateLife)
	}
	if config.Advertise != "" {
		if err := checkMasterAddress(config.Advertise); err != nil {
			return fmt.Errorf("--advertise: %w", err)
		}
	}
	lock, err := datadir.Open(config.DataDir, "kmaster", dataVersion)
	if err != nil {
		return err
	}
	s.own(lock)
	listener, err := listen(ctx, "--listen", config.Listen)
	if err != nil {
		return err
	}
	s.address = cmp.Or(config.Advertise, reachable(listener.Addr().(*net.TCPAddr)))
	if err = s.open(ctx, config); err == nil {
		err = s.openMonitor(ctx, config)
	}
	if err == nil {
		err = s.serve(listener, config.DataDir)
	}
	if err != nil {
		listener.Close()
		return err
	}
	return s.takePart(filepath.Join(config.DataDir, "admin.yaml"))
}

func (s *Server) own(resource io.Closer) { s.closers = append(s.closers, resource.Close) }

// reachable turns "every interface" into an address that can be dialled.
func reachable(address *net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: address.Port}
	}
	return address.String()
}

func (s *Server) open(ctx context.Context, config Config) error {
	// Before Raft writes anything.
	if _, err := keys.LoadSealKey(filepath.Join(config.DataDir, sealFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	raftDir, err := datadir.Sub(config.DataDir, "raft")
	if err != nil {
		return err
	}
	if s.store, err = s.openStore(ctx, config, raftDir); err != nil {
		return err
	}
	s.own(s.store)
	if s.blobs, err = openBlobs(config.DataDir, "blobs"); err != nil {
		return err
	}
	if s.packs, err = openBlobs(config.DataDir, "results"); err != nil {
		return err
	}
	key, err := s.unseal(filepath.Join(config.DataDir, sealFile))
	if err != nil {
		return err
	}
	s.authority.Life = config.CertificateLife
	if err := s.connect(); err != nil {
		return err
	}
	s.janitor = &retention.Janitor{
		Settings: config.Keep, Store: s.store, Blobs: s.blobs, Packs: s.packs, Open: s.blobCopies.Open, DataDir: config.DataDir, Log: s.log,
	}
	s.keyring = keys.Keyring{Store: s.store, Seal: key, Log: s.log}
	s.catalog = assign.New(s.store.State, s.blobCopies, key)
	s.mine = assign.NewMine(s.catalog)
	s.dispatcher = dispatch.New(dispatch.Config{
		Store: s.store, Peers: s.peers, Packs: s.packs, PackCopies: s.packCopies, LostAfter: config.LostAfter, Log: s.log,
	})
	return nil
}

func openBlobs(dataDir, name string) (*blob.Store, error) {
	dir, err := datadir.Sub(dataDir, name)
	if err != nil {
		return nil, err
	}
	return blob.Open(dir, blob.Durable)
}

// Address is where clients reach the master.
func (s *Server) Address() string { return s.address }

// Close stops the master. Open jobs go on when it starts again.
func (s *Server) Close() (err error) {
	if s.monitor != nil {
		s.monitor.Health.Shutdown()
	}
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	s.closers = nil
	return err
}
