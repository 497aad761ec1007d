package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"

	"kmaster/internal/base/durable"
)

// cleanedSnapshots deletes a snapshot that a full disk has cut short. Raft's own store would leave one at every attempt.
type cleanedSnapshots struct {
	raft.SnapshotStore
	dir string // of Raft
}

func (s cleanedSnapshots) Create(version raft.SnapshotVersion, index, term uint64, voters raft.Configuration, votersIndex uint64, transport raft.Transport) (raft.SnapshotSink, error) {
	sink, err := s.SnapshotStore.Create(version, index, term, voters, votersIndex, transport)
	if err != nil {
		return nil, s.discard(fmt.Sprintf("%d-%d-*", term, index), err)
	}
	return cleanedSink{sink, s}, nil
}

// discard does nothing unless there is a failure, which it returns.
func (s cleanedSnapshots) discard(id string, failure error) error {
	if failure == nil {
		return nil
	}
	failure = durable.Explain(s.dir, failure)
	names, _ := fs.Glob(os.DirFS(s.dir), "snapshots/"+id+".tmp") // it fails only for a bad pattern
	for _, name := range names {
		failure = errors.Join(failure, os.RemoveAll(filepath.Join(s.dir, name)))
	}
	return failure
}

type cleanedSink struct {
	raft.SnapshotSink
	store cleanedSnapshots
}

func (s cleanedSink) Close() error { return s.store.discard(s.ID(), s.SnapshotSink.Close()) }

func (s cleanedSink) Cancel() error { return s.store.discard(s.ID(), s.SnapshotSink.Cancel()) }
