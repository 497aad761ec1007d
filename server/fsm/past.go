package fsm

import (
	"maps"
	"slices"
	"time"

	storepb "kmaster/proto/kmaster/store/v1"
)

// rememberedJobs bounds the IDs of pruned jobs, which keep a delayed repeat of a submission from running again.
const rememberedJobs = 100_000

// past is what pruning, restoring and rolling back add to the state.
type past struct {
	revisionUses     map[string]*storepb.RevisionUse
	prunedJobs       []string // oldest first
	isPruned         map[string]bool
	restoredSequence uint64
	previousDefault  *storepb.Desired
	earlier          map[uint64]*storepb.Desired // what the histories of nodes refer to
}

func newPast() past {
	return past{revisionUses: map[string]*storepb.RevisionUse{}, isPruned: map[string]bool{}, earlier: map[uint64]*storepb.Desired{}}
}

func (p *past) pastRecords() Snapshot {
	records := Snapshot{{Item: &storepb.Record_PruneState{PruneState: &storepb.PruneState{
		PrunedJobs: slices.Clone(p.prunedJobs), RestoredSequence: p.restoredSequence, PreviousDefault: p.previousDefault,
	}}}}
	for _, key := range slices.Sorted(maps.Keys(p.earlier)) {
		records[0].GetPruneState().Earlier = append(records[0].GetPruneState().Earlier, p.earlier[key])
	}
	for _, id := range sortedKeys(p.revisionUses) {
		records = append(records, &storepb.Record{Item: &storepb.Record_RevisionUse{RevisionUse: p.revisionUses[id]}})
	}
	return records
}

func (p *past) addPast(record *storepb.PruneState) {
	p.restoredSequence, p.previousDefault = record.RestoredSequence, record.PreviousDefault
	for _, desired := range record.Earlier {
		p.earlier[keyOf(desired)] = desired
	}
	for _, id := range record.PrunedJobs {
		p.rememberJob(id)
	}
}

func (p *past) rememberJob(id string) {
	if len(p.prunedJobs) >= rememberedJobs {
		delete(p.isPruned, p.prunedJobs[0])
		p.prunedJobs = p.prunedJobs[1:]
	}
	p.prunedJobs, p.isPruned[id] = append(p.prunedJobs, id), true
}

// useRevision starts a revision's grace anew.
func (c *change) useRevision(id string) {
	old := c.revisionUses[id]
	c.revisionUses[id] = &storepb.RevisionUse{Revision: id, Used: c.now, Applied: old.GetApplied(), Last: old.GetLast()}
}

// recordUse notes that a new job names a revision.
func (c *change) recordUse(j *job) {
	apply := j.record.Spec.GetApply()
	if apply == nil {
		return
	}
	c.useRevision(apply.Revision)
	if j.desired() != nil && j.record.Automatic == storepb.AutomaticJob_AUTOMATIC_JOB_UNSPECIFIED {
		c.revisionUses[apply.Revision].Applied = j.record.Sequence
	}
}

// RevisionUsedSince reports whether a revision exists, and its grace began after a time.
func (s *State) RevisionUsedSince(id string, since time.Time) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	use := s.revisionUses[id]
	return use != nil && use.Used.AsTime().After(since)
}
