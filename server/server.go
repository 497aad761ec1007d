// Package server starts a master, joins it to its cluster, wires its parts together and stops it. The parts are the
// packages below: api has the gRPC services, auth who may call them, and work what a job does.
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
	"time"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/datadir"
	"kmaster/server/api"
	"kmaster/server/assign"
	"kmaster/server/auth"
	"kmaster/server/dispatch"
	"kmaster/server/keys"
	"kmaster/server/retention"
	"kmaster/server/targeting"
	"kmaster/server/work"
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
	api.Parts

	metricsAddress string
	failed         chan error
	closers        []func() error // run last to first
}

// Start returns once the master serves and admin.yaml is written. The context bounds only the start.
func Start(ctx context.Context, config Config) (*Server, error) {
	s := &Server{Parts: api.Parts{Log: config.Log, Idle: config.Idle}, failed: make(chan error, 1)}
	if err := s.start(ctx, config); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, config Config) error {
	config.LostAfter = cmp.Or(config.LostAfter, DefaultLostAfter)
	if config.LostAfter < minLostAfter {
		return fmt.Errorf("--lost-after must be at least %s", minLostAfter)
	}
	if config.CertificateLife != 0 && config.CertificateLife < minCertificateLife {
		return fmt.Errorf("--certificate-life must be at least %s", minCertificateLife)
	}
	if config.Advertise != "" {
		if err := wire.CheckMasterAddress(config.Advertise); err != nil {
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
	s.Advertised = cmp.Or(config.Advertise, reachable(listener.Addr().(*net.TCPAddr)))
	if err = s.open(ctx, config); err == nil {
		err = s.openMonitor(ctx, config)
	}
	if err == nil {
		err = s.serve(listener, config)
	}
	if err != nil {
		listener.Close()
		return err
	}
	return s.runMembership(filepath.Join(config.DataDir, "admin.yaml"))
}

func (s *Server) own(resource io.Closer) { s.closers = append(s.closers, resource.Close) }

// reachable turns "every interface" into an address that can be dialled.
func reachable(address *net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: address.Port}
	}
	return address.String()
}

// open makes the master's parts, each from those before it.
func (s *Server) open(ctx context.Context, config Config) error {
	s.SealKeyPath = filepath.Join(config.DataDir, sealFile)
	// Before Raft writes anything.
	if _, err := keys.LoadSealKey(s.SealKeyPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	raftDir, err := datadir.Sub(config.DataDir, "raft")
	if err != nil {
		return err
	}
	if s.Store, err = s.openStore(ctx, config, raftDir); err != nil {
		return err
	}
	s.own(s.Store)
	if s.Blobs, err = openBlobs(config.DataDir, "blobs"); err != nil {
		return err
	}
	if s.Packs, err = openBlobs(config.DataDir, "results"); err != nil {
		return err
	}
	if s.Keyring, s.CAs, err = keys.Unseal(s.Store, s.SealKeyPath, config.CertificateLife, s.Log); err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}
	s.Grace = config.Keep.Grace()
	s.Guard = &auth.Guard{Store: s.Store, CAs: s.CAs, Log: s.Log}
	s.Assigner = assign.New(s.Store.State, s.Copies.Revisions, s.Keyring.Seal)
	s.Mine = assign.NewMine(s.Assigner)
	s.Dispatcher = dispatch.New(dispatch.Config{
		Store: s.Store, Peers: s.Peers, Packs: s.Packs, PackCopies: s.Copies.Results, LostAfter: config.LostAfter, Log: s.Log,
	})
	s.Selector = &targeting.Selector{Store: s.Store, Assigner: s.Assigner, Dispatcher: s.Dispatcher}
	s.Jobs = &work.Jobs{Store: s.Store, Assigner: s.Assigner, Dispatcher: s.Dispatcher, Selector: s.Selector, Copies: s.Copies, Log: s.Log}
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
func (s *Server) Address() string { return s.Advertised }

// Close stops the master. Open jobs go on when it starts again.
func (s *Server) Close() (err error) {
	if s.Monitor != nil {
		s.Monitor.Health.Shutdown()
	}
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	s.closers = nil
	return err
}
