package cluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"

	"kmaster/internal/base/durable"
)

// Compact deletes what this master stores of the state before an entry, so that neither its next start nor a master that
// joins meets what was sealed then. Every master must have applied that entry: Raft cannot mend a log that is cut beyond
// the point at which a new leader's differs from it.
func (s *Store) Compact(ctx context.Context, index uint64) error {
	if err := s.until(ctx, func() bool { return s.machine.applied.Load() >= index }); err != nil {
		return err
	}
	if _, err := await(ctx, s.raft.Snapshot); err != nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
		return s.disk.explain(err)
	}
	if err := errors.Join(s.removeSnapshotsBefore(index), s.KeepAuthority()); err != nil {
		return err
	}
	first, err := s.logs.FirstIndex()
	if err != nil || first == 0 || first >= index {
		return err
	}
	return s.logs.DeleteRange(first, index-1)
}

func (s *Store) removeSnapshotsBefore(index uint64) error {
	snapshots, err := listSnapshots(s.disk.dir)
	if err != nil {
		return err
	}
	if newestWhole(snapshots).lastIndex() < index {
		return errors.New("the newest snapshot is damaged")
	}
	for _, snapshot := range snapshots {
		if snapshot.index < index {
			err = errors.Join(err, os.RemoveAll(snapshot.path))
		}
	}
	return errors.Join(err, durable.SyncDir(filepath.Join(s.disk.dir, snapshotsFolder)))
}
