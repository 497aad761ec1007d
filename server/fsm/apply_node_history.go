package fsm

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/sealed"
)

// maxHistory is how many times a node can be rolled back without naming a revision.
const maxHistory = 20

// keyOf stands for a revision and its --set values, so that a large fleet's histories are small.
func keyOf(desired *storepb.Desired) uint64 {
	sum := sha256.Sum256(append([]byte(desired.GetRevision()), sealed.ID(desired.GetSealedSet())...))
	return binary.BigEndian.Uint64(sum[:])
}

// recordHistory notes what a node is about to leave for another desired state.
func (d *data) recordHistory(node *storepb.Node, next *storepb.Desired) {
	if d.version >= 2 && node.Desired != nil && !SameDesired(node.Desired, next) {
		node.History = d.historyAfter(node.History, node.Desired, next, next.GoesBack)
	}
}

// historyAfter adds an entry. A rollback takes entries off, so that the next one never returns to what this one has left.
func (d *data) historyAfter(history []uint64, left, next *storepb.Desired, goesBack bool) []uint64 {
	d.earlier[keyOf(left)] = left
	history = append(slices.Clone(history), keyOf(left))
	if !goesBack {
		return history[max(0, len(history)-maxHistory):]
	}
	for at, key := range slices.Backward(history) {
		if key == keyOf(next) {
			return history[:at]
		}
	}
	created := d.revisions[next.Revision].GetCreated().AsTime()
	return slices.DeleteFunc(history, func(key uint64) bool {
		return !d.revisions[d.earlier[key].GetRevision()].GetCreated().AsTime().Before(created)
	})
}

// previousOf returns the desired state that a node had before its present one, or nil.
func (d *data) previousOf(history []uint64) *storepb.Desired {
	if len(history) == 0 {
		return nil
	}
	return d.earlier[history[len(history)-1]]
}

// pruneEarlierDesired drops what no history refers to.
func (c *change) pruneEarlierDesired() {
	used := map[uint64]bool{}
	for _, node := range c.nodes {
		for _, key := range slices.Concat(node.History, node.Undoable.GetHistory()) {
			used[key] = true
		}
	}
	maps.DeleteFunc(c.earlier, func(key uint64, _ *storepb.Desired) bool { return !used[key] })
}

// EarlierDesired lists the desired states of a revision that nodes have or have had.
func (s *State) EarlierDesired(revision string) (found []*storepb.Desired) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, desired := range s.earlier {
		if desired.Revision == revision {
			found = append(found, desired)
		}
	}
	for _, node := range s.nodes {
		if node.Desired != nil && node.Desired.Revision == revision && !slices.ContainsFunc(found, func(d *storepb.Desired) bool { return d.Sequence == node.Desired.Sequence }) {
			found = append(found, node.Desired)
		}
	}
	return found
}

func (j *job) destinationOf(node string) *storepb.Desired {
	for _, destination := range j.record.Destinations {
		if _, found := slices.BinarySearch(destination.Nodes, node); found {
			return destination.Desired
		}
	}
	return nil
}

// desiredOf is desired for one node, since a rollback may take its nodes to different revisions.
func (j *job) desiredOf(node string) *storepb.Desired {
	desired := j.desired()
	if own := j.destinationOf(node); desired != nil && own != nil {
		desired.Revision, desired.SealedSet = own.Revision, own.SealedSet
	}
	return desired
}

// recordFor returns a job with the revision and --set values that one node gets.
func (j *job) recordFor(node string) *storepb.Job {
	own := j.destinationOf(node)
	if own == nil {
		return j.record
	}
	record := &storepb.Job{} // a shallow copy: the lists of nodes may be long
	j.record.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		record.ProtoReflect().Set(field, value)
		return true
	})
	record.Spec, record.SealedSet = proto.CloneOf(record.Spec), own.SealedSet
	record.Spec.GetApply().Revision = own.Revision
	return record
}
