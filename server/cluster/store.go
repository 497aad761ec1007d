// Package cluster keeps the state machine in step on all masters, through Raft.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"kmaster/internal/base/durable"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

const (
	logFile       = "raft.db"
	idKey         = "kmaster.id"
	keptSnapshots = 2
	// A follower gives up on its leader after one to three of these.
	heartbeatTimeout = 750 * time.Millisecond
	leaderLease      = 700 * time.Millisecond
	electionLimit    = 30 * time.Second
	snapshotLimit    = 30 * time.Second
)

// Store is the State, changed only through Raft. Raft knows masters by their IDs alone: addresses are in the roster.
type Store struct {
	*fsm.State
	ID string // of this master

	log     *slog.Logger
	raft    *raft.Raft
	disk    *disk
	logs    raft.LogStore // the disk, behind Raft's cache
	commits commitClock
	machine *raftFSM
	streams *streamLayer
	network atomic.Pointer[Network]
	term    atomic.Pointer[leaderTerm]
	led     atomic.Bool // this master has led, and has heard of no other leader since
	changed signal      // of the leader term, the roster or the applied index
	rounds  rounds

	withdrawn atomic.Bool
	prepare   atomic.Pointer[func(*storepb.Command) error] // see BeforeCommit

	membership atomic.Pointer[storepb.Membership]
	saving     sync.Mutex // held to change membership

	life    context.Context // ends when the store halts or closes
	halt    context.CancelCauseFunc
	running sync.WaitGroup
}

// Open starts Raft in dir. A lone master has then applied everything that was ever committed there. One of several
// has not, and talks to the others once it is given a Network.
func Open(ctx context.Context, dir string, log *slog.Logger) (*Store, error) {
	snapshots, err := openSnapshots(dir, log)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, logFile)
	if fresh, err := isUnused(dir); err != nil {
		return nil, err
	} else if fresh {
		if err := bootstrap(path, snapshots); err != nil {
			return nil, fmt.Errorf("create %s: %w", path, durable.Explain(dir, err))
		}
	}
	bolt, err := openStored(dir, log)
	if err != nil {
		return nil, err
	}
	s := &Store{State: fsm.New(), log: log, disk: guardDisk(dir, bolt, log)}
	s.life, s.halt = context.WithCancelCause(context.Background())
	if err := s.start(ctx, snapshots); err != nil {
		return nil, errors.Join(err, s.stop())
	}
	return s, nil
}

// openStored is openBolt for a log that may be damaged, or that a newer kmaster may have written.
func openStored(dir string, log *slog.Logger) (*raftboltdb.BoltStore, error) {
	if err := checkStored(dir, log); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, logFile)
	bolt, err := openBolt(path)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, durable.Explain(dir, err))
	}
	return bolt, nil
}

func openBolt(path string) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{
		Path: path, MsgpackUseNewTimeFormat: true,
		BoltOptions: &bbolt.Options{NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
}

// readBolt leaves the file as it is, which opening it for writing does not.
func readBolt(path string) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{ReadOnly: true}})
}

func raftConfig(id string, log *slog.Logger) *raft.Config {
	config := raft.DefaultConfig()
	config.LocalID, config.Logger = raft.ServerID(id), raftLogger(log)
	config.BatchApplyCh, config.MaxAppendEntries = true, 256
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = heartbeatTimeout, heartbeatTimeout, leaderLease
	config.CommitTimeout = 20 * time.Millisecond // how soon a follower hears that an entry is committed
	config.TrailingLogs, config.SnapshotThreshold, config.SnapshotInterval = 1024, 4096, 5*time.Second
	config.ShutdownOnRemove = false
	return config
}

func (s *Store) start(ctx context.Context, snapshots *snapshotStore) error {
	id, membership, err := readMembership(s.disk)
	if err != nil {
		return err
	}
	s.ID = id
	s.membership.Store(membership)
	if membership.Proof != "" {
		return errors.New("this master has begun to join a cluster: start it with --join and --token again, or empty its data folder")
	}
	if s.Member(id).GetStatus() == storepb.MemberStatus_MEMBER_STATUS_REMOVED {
		return ErrRemoved
	}
	if s.logs, err = raft.NewLogCache(512, watchedLog{s.disk, s}); err != nil {
		return err
	}
	s.machine = &raftFSM{state: s.State, snapshots: snapshots, changed: &s.changed, halt: s.halt}
	s.term.Store(newLeaderTerm(s.life, "", 0))
	transport := s.newTransport()
	if s.raft, err = raft.NewRaft(raftConfig(id, s.log), s.machine, s.logs, s.disk, snapshots, transport); err != nil {
		return errors.Join(cmp.Or(s.machine.err(), err), transport.Close())
	}
	s.running.Go(s.followTerms)
	s.running.Go(s.followRoster)
	s.running.Go(func() { s.WhileLeading(s.life, s.reconcile) })
	if !s.alone() {
		return nil
	}
	return s.electSelf(ctx)
}

// electSelf spares a lone voter the wait for a leader: lowering the heartbeat timeout makes Raft stand at once.
func (s *Store) electSelf(ctx context.Context) error {
	timing := s.raft.ReloadableConfig()
	timing.HeartbeatTimeout -= time.Millisecond
	if err := s.raft.ReloadConfig(timing); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, electionLimit)
	defer cancel()
	if err := s.until(ctx, s.led.Load); err != nil {
		return s.disk.explain(fmt.Errorf("start Raft: %w", err))
	}
	return nil
}

// watchedLog halts one of several masters if a write fails, so that the others go on without it.
// A lone master stays up, to say why it takes no changes.
type watchedLog struct {
	raft.LogStore
	store *Store
}

// IsMonotonic makes Raft drop the log when a snapshot replaces it. The end of that log may never have been committed,
// and must not be sent to another master.
func (watchedLog) IsMonotonic() bool { return true }

func (l watchedLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l watchedLog) StoreLogs(entries []*raft.Log) error {
	err := l.LogStore.StoreLogs(entries)
	if err != nil && !l.store.Lone() {
		l.store.halt(fmt.Errorf("cannot write the Raft log: %w", err))
	}
	return err
}

// snapshotStore remembers the index of the snapshot that was last opened, which Raft does not tell a state machine.
type snapshotStore struct {
	raft.SnapshotStore
	opened atomic.Uint64
}

func openSnapshots(dir string, log *slog.Logger) (*snapshotStore, error) {
	files, err := raft.NewFileSnapshotStoreWithLogger(dir, keptSnapshots, raftLogger(log))
	return &snapshotStore{SnapshotStore: cleanedSnapshots{files, dir}}, err
}

func (s *snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, content, err := s.SnapshotStore.Open(id)
	if err == nil {
		s.opened.Store(meta.Index)
	}
	return meta, content, err
}

// Index is the number of the last entry in the Raft log.
func (s *Store) Index() uint64 { return s.raft.LastIndex() }

// Halted is closed once this master must serve no more. Err says why.
func (s *Store) Halted() <-chan struct{} { return s.life.Done() }

// Err returns why the store has halted, or nil.
func (s *Store) Err() error { return context.Cause(s.life) }

// Close takes a snapshot, so that the next start has no log to replay, and stops.
func (s *Store) Close() error {
	if s.Err() == nil && s.disk.full.Load() == nil {
		ctx, cancel := context.WithTimeout(s.life, snapshotLimit)
		defer cancel()
		if _, err := await(ctx, s.raft.Snapshot); err != nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
			s.log.Warn("cannot take a snapshot; the next start replays the log", "error", s.disk.explain(err))
		}
	}
	return s.stop()
}

func (s *Store) stop() error {
	s.halt(raft.ErrRaftShutdown)
	s.disk.close()
	s.running.Wait()
	return s.disk.Close()
}

// await waits for Raft's answer to a request, which never comes if Raft is stuck on its disk or shuts down meanwhile.
func await[F raft.Future](ctx context.Context, request func() F) (F, error) {
	var future F
	done := make(chan error, 1)
	go func() {
		future = request()
		done <- future.Error()
	}()
	select {
	case err := <-done:
		return future, err
	case <-ctx.Done():
		return *new(F), context.Cause(ctx)
	}
}
