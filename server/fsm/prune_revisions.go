package fsm

import (
	"cmp"
	"maps"
	"slices"
	"time"

	storepb "kmaster/proto/kmaster/store/v1"
)

// neededRevisions are those that a node, the fleet or a job that stays refers to, those that an undo or a
// rollback would return to, and the last few that were applied.
func (d *data) neededRevisions(last int, leaving map[*job]bool) map[string]bool {
	needed := map[string]bool{d.fleetDefault.GetRevision(): true, d.previousDefault.GetRevision(): true}
	for _, node := range d.nodes {
		for _, desired := range []*storepb.Desired{node.Desired, node.Begun, node.Asked, node.Undoable.GetDesired(), node.Undoable.GetBegun()} {
			needed[desired.GetRevision()] = true
		}
	}
	d.neededByHistory(needed)
	for _, w := range d.openWorkflows {
		needed[w.record.Spec.Revision] = true
	}
	for _, j := range d.jobList {
		if !leaving[j] {
			revision, _ := j.kind.needs(j.record.Spec)
			needed[revision] = true
			needed[j.record.RolloutState.GetDefaultBefore().GetRevision()] = true
			needed[j.record.RolloutState.GetPreviousDefaultBefore().GetRevision()] = true
		}
	}
	for _, j := range d.rollouts {
		for _, task := range j.tasks {
			needed[task.AskedBefore.GetRevision()] = true
		}
	}
	uses := slices.SortedFunc(maps.Values(d.revisionUses), func(a, b *storepb.RevisionUse) int { return cmp.Compare(b.Applied, a.Applied) })
	for _, use := range uses[:min(max(last, 0), len(uses))] {
		if use.Applied > 0 {
			needed[use.Revision] = true
		}
	}
	return needed
}

// neededByHistory marks the revisions of hotfixes, and those that one rollback would return to.
func (d *data) neededByHistory(needed map[string]bool) {
	for _, node := range d.nodes {
		needed[d.previousOf(node.History).GetRevision()] = true
		needed[d.previousOf(node.Undoable.GetHistory()).GetRevision()] = true
		for _, hotfix := range slices.Concat(node.Hotfixes, node.Undoable.GetHotfixes()) {
			needed[hotfix.Desired.Revision] = true
		}
	}
}

// useRevision starts a revision's grace anew.
func (c *change) useRevision(id string) {
	old := c.revisionUses[id]
	c.revisionUses[id] = &storepb.RevisionUse{Revision: id, Used: c.now, Applied: old.GetApplied(), Last: old.GetLast()}
}

// RevisionUsedSince reports whether a revision exists, and its grace began after a time.
func (s *State) RevisionUsedSince(id string, since time.Time) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	use := s.revisionUses[id]
	return use != nil && use.Used.AsTime().After(since)
}
