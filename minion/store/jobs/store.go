package jobs

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/durable"
	"kmaster/minion/store"
	minionpb "kmaster/proto/kmaster/minion/v1"
)

// spareSize is set aside, so that a node whose disk has filled can still record a job, such as one that clears it.
const spareSize = 64 << 10

// Store is the records of one data folder. It is for the holder of the daemon's lock, and not safe for concurrent use.
type Store struct {
	dir       store.Dir
	records   map[string]*Record
	migrating bool // undoable.json could not be removed
}

// Open reads the records that an earlier process has left. If a later release wrote one, it changes none of them.
func Open(dir store.Dir, log *slog.Logger) (*Store, error) {
	folder, err := dir.MakeFolder(store.Outbox)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, records: map[string]*Record{}}
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") { // a write that was cut short
			err = os.Remove(dir.Path(store.Outbox, name))
		} else if wire.CheckID("job", name) == nil {
			s.records[name], err = Read(dir, name)
		}
		if err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(s.records, func(_ string, r *Record) bool { return r == nil }) // a link to nothing
	if err := s.migrate(log); err != nil {
		return nil, err
	}
	s.setSpareAside()
	return s, nil
}

func fileOf(dir store.Dir, job string) store.Record[minionpb.JobRecord] {
	return store.RecordIn[minionpb.JobRecord](dir, store.Outbox, job)
}

// Read returns a job's record as it is on disk, or nil. A damaged one still says that the job began.
func Read(dir store.Dir, job string) (*Record, error) {
	stored, err := fileOf(dir, job).Read()
	switch {
	case store.Damage(err) != nil || stored != nil && stored.Result == nil:
		damaged := errors.New("the job started, and the node's record of its result is damaged")
		return &Record{Job: job, Phase: Ended, Result: wire.Failure(report.NodeInterrupted, damaged)}, nil //nolint:nilerr // the result reports it
	case stored == nil:
		return nil, err
	}
	return decode(job, stored), nil
}

// Get returns a job's record, or nil.
func (s *Store) Get(job string) *Record { return s.records[job] }

// All returns the records, by the IDs of their jobs.
func (s *Store) All() []*Record {
	return slices.SortedFunc(maps.Values(s.records), func(a, b *Record) int { return strings.Compare(a.Job, b.Job) })
}

// Add stores a new record, durably. If it fails, the job must not run.
func (s *Store) Add(r *Record) error {
	err := s.Save(r)
	if err == nil {
		s.records[r.Job] = r
	}
	return err
}

// Save stores a change to a record, durably. If it fails, the change holds for this process only.
func (s *Store) Save(r *Record) error {
	file, version, stored := fileOf(s.dir, r.Job), versionOf(r), r.encode()
	err := file.WriteAs(version, stored)
	if durable.IsFull(err) && os.Remove(s.dir.Path(store.OutboxSpare)) == nil {
		err = file.WriteAs(version, stored)
	}
	return err
}

// MarkDelivered notes that no master needs a record's result any more, and removes the record unless it is undoable.
// It passes over a record that was never added.
func (s *Store) MarkDelivered(r *Record) error {
	r.Phase = Delivered
	if s.records[r.Job] != r {
		return nil
	}
	defer s.setSpareAside()
	if r.Undoable {
		if err := s.Save(r); err != nil {
			// In its earlier phase, the record could make the next process undo a job that was confirmed.
			return errors.Join(err, s.finishMigration(), fileOf(s.dir, r.Job).Remove())
		}
		return nil
	}
	delete(s.records, r.Job)
	// This needs no sync, because a master drops a result that it already has.
	if err := os.Remove(fileOf(s.dir, r.Job).Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Supersede comes before a real apply changes anything: no other job can be undone after that.
func (s *Store) Supersede(by *Record) error {
	if err := s.finishMigration(); err != nil {
		return err
	}
	for job, r := range s.records {
		if r == by || !r.Undoable {
			continue
		}
		if r.Phase == Delivered {
			if err := fileOf(s.dir, job).Remove(); err != nil {
				return err
			}
			delete(s.records, job)
			continue
		}
		superseded := Record{Job: job, Phase: Ended, Result: r.Result}
		if err := s.Save(&superseded); err != nil {
			return err
		}
		*r = superseded
	}
	return nil
}

// setSpareAside takes the spare space, or as much as there is. It is random, since some file systems compress.
func (s *Store) setSpareAside() {
	path := s.dir.Path(store.OutboxSpare)
	if info, err := os.Stat(path); err != nil || info.Size() < spareSize {
		filler := make([]byte, spareSize)
		rand.Read(filler)
		_ = os.WriteFile(path, filler, 0o600) // jobs can do without
	}
}
