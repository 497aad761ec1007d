package fsm

import (
	"cmp"
	"slices"

	"kmaster/internal/base/sets"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// maxHotfixes bounds what is remembered of a node that is run by named SLS for long.
const maxHotfixes = 32

// newestHotfix returns the last one that may have changed a node, or nil.
func newestHotfix(node *storepb.Node) *storepb.Hotfix {
	for _, hotfix := range slices.Backward(node.GetHotfixes()) {
		if hotfix.Changed {
			return hotfix
		}
	}
	return nil
}

// hotfixOf returns the hotfix that an automatic job repeats, or nil.
func hotfixOf(node *storepb.Node, j *job) *storepb.Hotfix {
	for _, hotfix := range node.Hotfixes {
		if hotfix.Desired.Sequence == j.record.DesiredSequence {
			return hotfix
		}
	}
	return nil
}

func isNamedByUser(job *storepb.Job) bool {
	return !IsAutomatic(job) && len(job.Spec.GetApply().GetSls()) > 0
}

// repeatsOwnRevision reports whether a job has nothing that is new to a node.
func repeatsOwnRevision(job *storepb.Job, node *storepb.Node) bool {
	return len(node.Hotfixes) == 0 && SameDesired(sourceOf(job), effectiveDesired(node))
}

// recordHotfix notes a user's apply of named SLS. Automatic jobs then take those SLS from its revision.
func recordHotfix(j *job, task *storepb.Task, node *storepb.Node) {
	sameJob := func(old *storepb.Hotfix) bool { return old.Job == j.record.Id }
	if task.Upkeep.GetTransient() {
		node.Hotfixes = slices.DeleteFunc(node.Hotfixes, sameJob) // as presumed while the node was silent
		return
	}
	hotfix := &storepb.Hotfix{
		Desired: sourceOf(j.record), Job: j.record.Id, Sls: j.record.Spec.GetApply().Sls,
		Upkeep: task.Upkeep, FleetVersion: node.FleetVersion, Changed: mayHaveChanged(task),
	}
	if !isNamedByUser(j.record) || repeatsOwnRevision(j.record, node) || !hotfix.Changed && !succeeded(task) ||
		hotfix.Desired.Sequence < effectiveDesired(node).GetSequence() {
		return
	}
	if succeeded(task) {
		hotfix.FleetVersion = j.record.FleetVersion
	}
	// A result that came late replaces the presumed one.
	all := slices.DeleteFunc(node.Hotfixes, sameJob)
	at, _ := slices.BinarySearchFunc(all, hotfix, func(a, b *storepb.Hotfix) int { return cmp.Compare(a.Desired.Sequence, b.Desired.Sequence) })
	older := slices.DeleteFunc(slices.Clone(all[:at]), func(old *storepb.Hotfix) bool { return supersede(old, hotfix, succeeded(task)) })
	node.Hotfixes = slices.Concat(older, []*storepb.Hotfix{hotfix}, all[at:])
	if len(node.Hotfixes) > maxHotfixes {
		idle := max(0, slices.IndexFunc(older, func(old *storepb.Hotfix) bool { return !needsAutomaticJobs(old) && old != newestHotfix(node) }))
		node.Hotfixes = slices.Delete(node.Hotfixes, idle, idle+1)
	}
}

func needsAutomaticJobs(hotfix *storepb.Hotfix) bool {
	return hotfix.Upkeep.GetRenewal() != nil || len(hotfix.Upkeep.GetOnFleetChange()) > 0 || len(hotfix.Upkeep.GetKeys().GetKeys()) > 0
}

// supersede takes from an older hotfix what a newer one now stands for, and reports whether nothing of it is left.
func supersede(old, newer *storepb.Hotfix, whole bool) bool {
	covered := whole && len(sets.Without(old.Sls, newer.Sls...)) == 0
	needs := &pb.Upkeep{OnFleetChange: sets.Without(old.Upkeep.GetOnFleetChange(), newer.Upkeep.GetOnFleetChange()...)}
	if !covered {
		needs.Renewal, needs.Keys = old.Upkeep.GetRenewal(), old.Upkeep.GetKeys()
	} else if newer.Upkeep.GetKeys() != nil {
		needs.Keys = &pb.HeldKeys{}
	}
	old.Upkeep = needs
	return !needsAutomaticJobs(old) && (!old.Changed || covered && newer.Changed)
}

// LatestApply returns the newest apply that may have changed a node, or nil.
func LatestApply(node *storepb.Node) *pb.LatestApply {
	latest := cmp.Or(newestHotfix(node).GetDesired(), effectiveDesired(node))
	if latest == nil {
		return nil
	}
	return &pb.LatestApply{Revision: latest.Revision, Sequence: latest.Sequence}
}

// SetApplyOrder tells a node where a job stands among the applies that it has had.
func SetApplyOrder(assignment *pb.Assignment, job *storepb.Job, node *storepb.Node) {
	assignment.Sequence = sourceOf(job).Sequence
	if isNamedByUser(job) && repeatsOwnRevision(job, node) {
		assignment.Sequence = effectiveDesired(node).Sequence
	}
	assignment.Automatic = IsAutomatic(job)
	assignment.CertificatesOnly, assignment.Rotation = job.CertificatesOnly, job.Automatic == rotationJob
	if hotfix := newestHotfix(node); assignment.Automatic && hotfix.GetDesired().GetSequence() > assignment.Sequence {
		assignment.Hotfix = hotfix.Job
	}
}

// RevisionsOn lists the revisions that some nodes run, wholly or in part, or are about to, each once.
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
		for _, j := range s.queues[id] {
			if j.kind == applyKind {
				add(sourceOf(j.recordFor(id)))
			}
		}
		for _, hotfix := range node.GetHotfixes() {
			if hotfix.Changed {
				add(hotfix.Desired)
			}
		}
	}
	return revisions
}
