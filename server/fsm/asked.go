package fsm

import (
	"cmp"

	storepb "kmaster/proto/kmaster/store/v1"
)

// recordAsked notes a user's apply on its nodes, which have no say in that.
func (c *change) recordAsked(j *job) {
	if j.desired() == nil || j.isChore() {
		return
	}
	for id := range j.open {
		asked := j.desiredOf(id)
		if !asked.GoesBack { // only a rollback is ever repeated from this record
			asked.SealedSet = nil
		}
		c.editNode(id).Asked = asked
	}
}

// NewerRevision returns what a user has asked of a node, or made the fleet default, since the revision of a job.
// It returns "" if that is nothing else.
func (s *State) NewerRevision(job *storepb.Job, node *storepb.Node) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	newest := node.Asked
	if s.fleetDefault.GetSequence() > newest.GetSequence() {
		newest = s.fleetDefault
	}
	if newest.GetSequence() <= cmp.Or(job.DesiredSequence, job.Sequence) || newest.Revision == job.Spec.GetApply().GetRevision() {
		return ""
	}
	return newest.Revision
}
