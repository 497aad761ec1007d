package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/durable"
	"kmaster/internal/pki"
	storepb "kmaster/proto/kmaster/store/v1"
)

const (
	idKey          = "kmaster.id"
	keptSnapshots  = 2
	enqueueTimeout = 10 * time.Second
	electionLimit  = 30 * time.Second
)

// ErrNotCommitted means that Raft gave no answer. The command may still take effect, and is safe to repeat.
var ErrNotCommitted = errors.New("the master could not commit to its Raft log")

// Store is the State, changed only through Raft. It has one voter.
type Store struct {
	*State
	ID   string // of this master
	raft *raft.Raft
	bolt *raftboltdb.BoltStore

	// Raft may queue a command as it shuts down and never answer it, so Close waits for commits and bars new ones.
	closing sync.RWMutex
	closed  bool
}

// Open starts Raft in dir, and returns once everything that was ever committed there has been applied.
func Open(ctx context.Context, dir string, log *slog.Logger) (*Store, error) {
	logger := hclog.New(&hclog.LoggerOptions{
		Name: "raft", Level: hclog.Error, DisableTime: true, Output: slog.NewLogLogger(log.Handler(), slog.LevelError).Writer(),
	})
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir, keptSnapshots, logger)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "raft.db")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := bootstrap(path, snapshots); err != nil {
			return nil, fmt.Errorf("create %s: %w", path, err)
		}
	}
	s := &Store{State: newState()}
	if s.bolt, err = openBolt(path); err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if err := s.start(ctx, snapshots, logger); err != nil {
		if s.raft != nil {
			err = errors.Join(err, s.raft.Shutdown().Error())
		}
		return nil, errors.Join(err, s.bolt.Close())
	}
	return s, nil
}

func openBolt(path string) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{
		Path: path, MsgpackUseNewTimeFormat: true,
		BoltOptions: &bbolt.Options{NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
}

func raftConfig(id string) *raft.Config {
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(id)
	config.BatchApplyCh = true
	config.MaxAppendEntries = 256
	return config
}

// bootstrap builds the first log aside, since a crash halfway would leave one that can never elect a leader.
func bootstrap(path string, snapshots raft.SnapshotStore) error {
	draft := path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	bolt, err := openBolt(draft)
	if err != nil {
		return err
	}
	id := pki.NewID()
	address, transport := raft.NewInmemTransport(raft.ServerAddress(id))
	voters := raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(id), Address: address}}}
	err = errors.Join(bolt.Set([]byte(idKey), []byte(id)), raft.BootstrapCluster(raftConfig(id), bolt, bolt, snapshots, transport, voters), bolt.Close())
	if err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}

func (s *Store) start(ctx context.Context, snapshots raft.SnapshotStore, logger hclog.Logger) error {
	id, err := s.bolt.Get([]byte(idKey))
	if err != nil {
		return fmt.Errorf("read this master's ID: %w", err)
	}
	s.ID = string(id)
	logs, err := raft.NewLogCache(512, s.bolt)
	if err != nil {
		return err
	}
	config, machine := raftConfig(s.ID), &fsm{state: s.State}
	config.Logger = logger
	_, transport := raft.NewInmemTransport(raft.ServerAddress(s.ID))
	if s.raft, err = raft.NewRaft(config, machine, logs, s.bolt, snapshots, transport); err != nil {
		return err
	}
	// A lone voter has no leader to wait for. Lowering the heartbeat timeout makes Raft stand for election at once.
	timing := s.raft.ReloadableConfig()
	timing.HeartbeatTimeout -= time.Millisecond
	if err := s.raft.ReloadConfig(timing); err != nil {
		return err
	}
	select {
	case <-s.raft.LeaderCh():
	case <-time.After(electionLimit):
		return errors.New("no Raft leader was elected")
	case <-ctx.Done():
		return ctx.Err()
	}
	return errors.Join(s.raft.Barrier(0).Error(), machine.err())
}

// Commit stamps a command with the time, makes it durable and applies it. Its error is a Refusal or ErrNotCommitted.
func (s *Store) Commit(command *storepb.Command) error {
	command.Version, command.Time = version, timestamppb.Now()
	entry, err := proto.Marshal(command)
	if err != nil {
		return Refusal(err.Error())
	}
	s.closing.RLock()
	defer s.closing.RUnlock()
	if s.closed {
		return fmt.Errorf("%w: %w", ErrNotCommitted, raft.ErrRaftShutdown)
	}
	future := s.raft.Apply(entry, enqueueTimeout)
	if err := future.Error(); err != nil {
		return fmt.Errorf("%w: %w", ErrNotCommitted, err)
	}
	err, _ = future.Response().(error)
	return err
}

// Index is the number of the last entry in the Raft log.
func (s *Store) Index() uint64 { return s.raft.LastIndex() }

// Close takes a snapshot, so that the next start has no log to replay, and stops.
func (s *Store) Close() error {
	s.closing.Lock()
	defer s.closing.Unlock()
	s.closed = true
	err := s.raft.Snapshot().Error()
	if errors.Is(err, raft.ErrNothingNewToSnapshot) {
		err = nil
	}
	return errors.Join(err, s.raft.Shutdown().Error(), s.bolt.Close())
}
