package store

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
)

// fsm is the State as Raft drives it. After an entry that it cannot read, it applies and snapshots nothing more:
// skipping one would make masters differ.
type fsm struct {
	state  *State
	halted atomic.Pointer[error]
}

func (f *fsm) err() error {
	if err := f.halted.Load(); err != nil {
		return *err
	}
	return nil
}

func (f *fsm) Apply(entry *raft.Log) any {
	if err := f.err(); err != nil {
		return err
	}
	command := &storepb.Command{}
	err := proto.Unmarshal(entry.Data, command)
	if err == nil && command.Version != version {
		err = fmt.Errorf("it has version %d, and this kmaster reads version %d", command.Version, version)
	}
	if err != nil {
		f.halted.Store(new(fmt.Errorf("entry %d of the Raft log: %w", entry.Index, err)))
		return f.err()
	}
	return f.state.apply(command)
}

func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	if err := f.err(); err != nil {
		return nil, err
	}
	return f.state.snapshot(), nil
}

func (f *fsm) Restore(content io.ReadCloser) error {
	defer content.Close()
	return f.state.restore(content)
}

func (records snapshot) Persist(sink raft.SnapshotSink) error {
	if err := records.write(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (snapshot) Release() {}
