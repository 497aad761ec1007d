package store

import (
	"cmp"
	"slices"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func newestHotfix(node *storepb.Node) *storepb.Hotfix {
	if hotfixes := node.GetHotfixes(); len(hotfixes) > 0 {
		return hotfixes[len(hotfixes)-1]
	}
	return nil
}

// LatestApply returns the newest apply that may have changed a node, or nil.
func LatestApply(node *storepb.Node) *pb.LatestApply {
	latest := cmp.Or(newestHotfix(node).GetDesired(), revisionOfChores(node))
	if latest == nil {
		return nil
	}
	return &pb.LatestApply{Revision: latest.Revision, Sequence: latest.Sequence}
}

// PlaceInHistory tells a node where a job stands among the applies that it has had.
func PlaceInHistory(assignment *pb.Assignment, job *storepb.Job, node *storepb.Node) {
	assignment.Sequence = cmp.Or(job.DesiredSequence, job.Sequence)
	assignment.Automatic = job.Chore != storepb.Chore_CHORE_UNSPECIFIED
	assignment.CertificatesOnly = job.CertificatesOnly
	if hotfix := newestHotfix(node); assignment.Automatic && hotfix.GetDesired().GetSequence() > assignment.Sequence {
		assignment.Hotfix = hotfix.Job
	}
}

// RevisionsOn lists the revisions that some nodes run, wholly or in part, each once.
func (s *State) RevisionsOn(nodes []string) (revisions []*pb.Revision) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	add := func(desired *storepb.Desired) {
		if revision := s.revisions[desired.GetRevision()]; revision != nil && !slices.Contains(revisions, revision) {
			revisions = append(revisions, revision)
		}
	}
	for _, id := range nodes {
		node := s.nodes[id]
		add(node.GetDesired())
		add(node.GetBegun())
		for _, hotfix := range node.GetHotfixes() {
			add(hotfix.Desired)
		}
	}
	return revisions
}
