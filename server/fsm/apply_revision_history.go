package fsm

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// recordApplication marks a revision as applied once that has succeeded on a node, and unmarks it if all take it back.
func (c *change) recordApplication(j *job) {
	desired := j.desired()
	use := c.revisionUses[desired.Revision]
	inEffect := j.succeeded() > 0 && !j.isUndoing()
	var last *storepb.Application
	switch {
	case inEffect && use.Last.GetDesired().GetSequence() < desired.Sequence:
		if j.canUndo() {
			c.edit(j).RolloutState.ApplicationBefore = use.Last
		}
		last = &storepb.Application{Desired: desired, Job: j.record.Id, User: j.record.User, Time: j.record.Started}
	case !inEffect && use.Last.GetJob() == j.record.Id:
		last = j.record.RolloutState.GetApplicationBefore()
	default:
		return
	}
	c.revisionUses[use.Revision] = &storepb.RevisionUse{Revision: use.Revision, Used: use.Used, Applied: use.Applied, Last: last}
	revision := proto.CloneOf(c.revisions[use.Revision])
	revision.Applied = last != nil
	c.revisions[revision.Id] = revision
}

// unmarkLastApplied keeps a rolled-back revision from taking the place of a good one among those that retention keeps.
func (c *change) unmarkLastApplied(j *job) {
	if use := c.revisionUses[j.record.Spec.GetApply().Revision]; use.Applied == j.record.Sequence {
		c.revisionUses[use.Revision] = &storepb.RevisionUse{Revision: use.Revision, Used: use.Used, Applied: use.Last.GetDesired().GetSequence(), Last: use.Last}
	}
}

// LastApplied returns a revision as it was last applied whole and with success, or nil.
func (s *State) LastApplied(revision string) *storepb.Desired {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.revisionUses[revision].GetLast().GetDesired()
}

// RevisionHistory says of each revision that has been applied when that was, and how many nodes have it now.
func (s *State) RevisionHistory() map[string]*pb.RevisionHistory {
	s.mu.RLock()
	defer s.mu.RUnlock()
	history := map[string]*pb.RevisionHistory{}
	for id, use := range s.revisionUses {
		if last := use.Last; last != nil {
			history[id] = &pb.RevisionHistory{
				Job: last.Job, User: last.User, Time: last.Time, WithSet: len(last.Desired.SealedSet) > 0,
				PreviousDefault: id == s.previousDefault.GetRevision(),
			}
		}
	}
	for _, node := range s.nodes {
		if id := node.Desired.GetRevision(); id != "" {
			history[id] = cmp.Or(history[id], &pb.RevisionHistory{})
			history[id].Nodes++
		}
	}
	return history
}
