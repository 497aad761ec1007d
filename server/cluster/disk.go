package cluster

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"kmaster/internal/base/durable"
	"kmaster/server/fsm"
)

const spacePause = 200 * time.Millisecond

// disk is Raft's log and its votes, on a disk that may fill up.
type disk struct {
	*raftboltdb.BoltStore
	dir    string
	log    *slog.Logger
	full   atomic.Pointer[error] // why the last write failed
	closed atomic.Bool
	behind atomic.Bool // a term was given up on, so no vote or entry may be saved after it
}

func guardDisk(dir string, bolt *raftboltdb.BoltStore, log *slog.Logger) *disk {
	return &disk{BoltStore: bolt, dir: dir, log: log}
}

// note says when the disk fills and when it has room again. Only an entry proves that: a vote needs no new space.
func (d *disk) note(err error, isEntry bool) error {
	err = durable.Explain(d.dir, err)
	if durable.IsFull(err) {
		if d.full.Swap(&err) == nil {
			d.log.Error("cannot write to the Raft log", "error", err)
		}
	} else if err == nil && isEntry && d.full.Swap(nil) != nil {
		d.log.Info("the Raft log can be written again")
	}
	return err
}

func (d *disk) StoreLog(entry *raft.Log) error { return d.StoreLogs([]*raft.Log{entry}) }

func (d *disk) StoreLogs(entries []*raft.Log) error {
	if d.behind.Load() {
		return raft.ErrRaftShutdown
	}
	return d.note(d.BoltStore.StoreLogs(withChecksums(entries)), true)
}

func (d *disk) GetLog(index uint64, into *raft.Log) error { return readEntry(d.BoltStore, index, into) }

func (d *disk) Set(key, value []byte) error {
	if d.behind.Load() {
		return raft.ErrRaftShutdown
	}
	return d.note(d.BoltStore.Set(key, value), false)
}

// SetUint64 waits for space, because Raft panics if it cannot save its term. Meanwhile it takes part in nothing.
func (d *disk) SetUint64(key []byte, value uint64) error {
	for {
		err := d.note(d.BoltStore.SetUint64(key, value), false)
		if !durable.IsFull(err) {
			return err
		}
		if d.closed.Load() {
			d.behind.Store(true)
			return nil
		}
		time.Sleep(spacePause)
	}
}

// close ends the wait for space.
func (d *disk) close() { d.closed.Store(true) }

// explain adds to a failure that the disk is full, if it is.
func (d *disk) explain(err error) error {
	full := d.full.Load()
	if _, refused := errors.AsType[fsm.Refusal](err); err == nil || refused || full == nil || durable.IsFull(err) {
		return durable.Explain(d.dir, err)
	}
	return fmt.Errorf("%w: %w", err, *full)
}

// ExplainDisk adds to a failure that the Raft log's disk is full, if it is: a lone master then cannot even lead.
func (s *Store) ExplainDisk(err error) error { return s.disk.explain(err) }
