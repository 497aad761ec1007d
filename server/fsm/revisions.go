package fsm

import (
	"cmp"
	"maps"
	"slices"

	pb "kmaster/proto/kmaster/v1"
)

func (c *change) createRevision(revision *pb.Revision) {
	if c.revisions[revision.Id] == nil {
		revision.User, revision.Created = c.user, c.now
		c.revisions[revision.Id] = revision
	}
	c.useRevision(revision.Id)
}

// Revision returns a revision, or nil.
func (s *State) Revision(id string) *pb.Revision {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.revisions[id]
}

// Revisions lists the revisions, newest first.
func (s *State) Revisions() []*pb.Revision {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.SortedFunc(maps.Values(s.revisions), func(a, b *pb.Revision) int {
		return cmp.Or(b.Created.AsTime().Compare(a.Created.AsTime()), cmp.Compare(a.Id, b.Id))
	})
}
