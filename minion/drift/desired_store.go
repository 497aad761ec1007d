package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"kmaster/internal/base/durable"
	"kmaster/minion/store"
	pb "kmaster/proto/kmaster/v1"
)

// desiredStore is the files that outlive the process: the desired state, the reason why repair is held, if it is, and the
// sequence of the newest apply that the node has begun.
type desiredStore struct{ dir, root string }

func (s desiredStore) desiredFile() store.Record[pb.KeptDesired] {
	return store.RecordIn[pb.KeptDesired](store.Dir(s.dir), store.Desired)
}

func (s desiredStore) holdFile() store.Record[string] {
	return store.RecordIn[string](store.Dir(s.dir), store.RepairHold)
}

func (s desiredStore) sequenceFile() store.Record[string] {
	return store.RecordIn[string](store.Dir(s.dir), store.RepairSequence)
}

// load returns an empty record if there is none, or with an error.
func (s desiredStore) load() (*pb.KeptDesired, error) {
	kept, err := s.desiredFile().Read()
	if damaged := store.Damage(err); damaged != nil {
		err = cmp.Or(damaged.Cause, errors.New("it is damaged"))
	}
	if err != nil && !durable.IsNewer(err) {
		err = fmt.Errorf("cannot read the desired state in %s: %w", s.desiredFile().Path, err)
	}
	if kept == nil || kept.State != nil && kept.State.Root != s.root { // it describes another folder
		return &pb.KeptDesired{}, err
	}
	return kept, nil
}

func (s desiredStore) save(kept *pb.KeptDesired) error { return s.desiredFile().Write(kept) }

// lock waits until no other apply, undo or repair is under way. The run lock will not do: each reads the hold before
// its run, and may set it afterwards.
func (s desiredStore) lock(ctx context.Context) (io.Closer, error) {
	return store.Dir(s.dir).Lock(ctx, store.RepairLock)
}

// hold returns why nothing may be repaired, or "". A file that cannot be read holds repair too.
func (s desiredStore) hold() string {
	reason, err := s.holdFile().Read()
	switch {
	case err != nil:
		return err.Error()
	case reason == nil:
		return ""
	case *reason == "":
		return (&store.DamagedError{Path: s.holdFile().Path}).Error()
	}
	return *reason
}

func (s desiredStore) setHold(reason string) error {
	switch _, err := s.holdFile().Read(); {
	case durable.IsNewer(err):
		return err
	case reason == "":
		return s.holdFile().Remove()
	}
	return s.holdFile().Write(&reason)
}

// sequence is 0 if it is not known, and the node then goes by revisions. Only a file of a newer kminion is an error.
func (s desiredStore) sequence() (sequence uint64, err error) {
	text, err := s.sequenceFile().Read()
	if durable.IsNewer(err) {
		return 0, err
	}
	if text != nil {
		if _, err := fmt.Sscanf(*text, "%d\n", &sequence); err == nil {
			return sequence, nil
		}
	}
	return 0, nil
}

func (s desiredStore) setSequence(sequence uint64, sync bool) error {
	text := fmt.Sprintf("%020d\n", sequence)
	if sync {
		return s.sequenceFile().Write(&text)
	}
	return s.sequenceFile().Overwrite(&text)
}

// open is load, and also refuses the other files if they are of a newer kminion.
func (s desiredStore) open() (*pb.KeptDesired, error) {
	if _, err := s.holdFile().Read(); durable.IsNewer(err) {
		return &pb.KeptDesired{}, err
	}
	if _, err := s.sequence(); err != nil {
		return &pb.KeptDesired{}, err
	}
	return s.load()
}

// Pinned returns the manifests whose files the cache must keep.
func (m *Monitor) Pinned() []string {
	kept, _ := m.store.load() // a check reports the error
	return slices.DeleteFunc([]string{kept.GetState().GetStates(), kept.GetStateBefore().GetStates()}, func(hash string) bool { return hash == "" })
}
