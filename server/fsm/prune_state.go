package fsm

import (
	"maps"
	"slices"

	storepb "kmaster/proto/kmaster/store/v1"
)

// rememberedJobs bounds the IDs of pruned jobs, which keep a delayed repeat of a submission from running again.
const rememberedJobs = 100_000

// pruneState is what the state remembers of jobs and revisions beyond their own records.
type pruneState struct {
	revisionUses     map[string]*storepb.RevisionUse
	prunedJobs       []string // oldest first
	isPruned         map[string]bool
	restoredSequence uint64
	previousDefault  *storepb.Desired
	earlier          map[uint64]*storepb.Desired // what the histories of nodes refer to
}

func newPruneState() pruneState {
	return pruneState{revisionUses: map[string]*storepb.RevisionUse{}, isPruned: map[string]bool{}, earlier: map[uint64]*storepb.Desired{}}
}

func (p *pruneState) pruneStateRecords() Snapshot {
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

func (p *pruneState) restorePruneState(record *storepb.PruneState) {
	p.restoredSequence, p.previousDefault = record.RestoredSequence, record.PreviousDefault
	for _, desired := range record.Earlier {
		p.earlier[keyOf(desired)] = desired
	}
	for _, id := range record.PrunedJobs {
		p.rememberJob(id)
	}
}

func (p *pruneState) rememberJob(id string) {
	if len(p.prunedJobs) >= rememberedJobs {
		delete(p.isPruned, p.prunedJobs[0])
		p.prunedJobs = p.prunedJobs[1:]
	}
	p.prunedJobs, p.isPruned[id] = append(p.prunedJobs, id), true
}
