package store

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
)

// recordAsked notes a user's apply on its nodes, which have no say in that.
func (c *change) recordAsked(j *job) {
	asked := j.desired()
	if asked == nil || j.record.Chore != storepb.Chore_CHORE_UNSPECIFIED {
		return
	}
	asked.SealedSet = nil
	for id := range j.open {
		node := proto.CloneOf(c.nodes[id])
		node.Asked = asked
		c.nodes[id] = node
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
