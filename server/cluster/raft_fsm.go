package cluster

import (
	"errors"
	"io"
	"sync/atomic"

	"kmaster/server/fsm"

	"github.com/hashicorp/raft"
)

// raftFSM is the State as Raft drives it. After an entry that it cannot read, it applies and snapshots nothing more:
// skipping one would make masters differ.
type raftFSM struct {
	state     *fsm.State
	snapshots *snapshotStore
	changed   *signal
	halt      func(error)

	applied  atomic.Uint64
	halted   atomic.Pointer[error]
	newBlobs newBlobs
}

func (f *raftFSM) err() error {
	if err := f.halted.Load(); err != nil {
		return *err
	}
	return nil
}

func (f *raftFSM) fail(err error) error {
	f.halted.Store(&err)
	f.halt(err)
	return err
}

func (f *raftFSM) reach(index uint64) {
	if f.err() == nil {
		f.applied.Store(index)
		f.changed.raise()
	}
}

func (f *raftFSM) Apply(entry *raft.Log) any {
	if err := f.err(); err != nil {
		return err
	}
	command, err := decodeEntry(entry)
	if err != nil {
		return f.fail(err)
	}
	defer f.reach(entry.Index)
	if err := f.state.Apply(command); err != nil {
		return err
	}
	f.newBlobs.note(command)
	return nil
}

func (f *raftFSM) StoreConfiguration(index uint64, _ raft.Configuration) { f.reach(index) }

func (f *raftFSM) Snapshot() (raft.FSMSnapshot, error) {
	if err := f.err(); err != nil {
		return nil, err
	}
	return raftSnapshot{f.state.Snapshot()}, nil
}

func (f *raftFSM) Restore(content io.ReadCloser) error {
	defer content.Close()
	index := f.snapshots.opened.Load()
	if err := f.state.Restore(content); err != nil {
		return f.fail(err)
	}
	f.newBlobs.noteAll()
	f.reach(index)
	return nil
}

type raftSnapshot struct{ records fsm.Snapshot }

func (s raftSnapshot) Persist(sink raft.SnapshotSink) error {
	if err := s.records.Write(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (raftSnapshot) Release() {}
