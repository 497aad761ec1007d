package store

import (
	storepb "kmaster/proto/kmaster/store/v1"
)

// past is what pruning and restoring add to the state.
type past struct {
	revisionUses     map[string]*storepb.RevisionUse
	prunedJobs       []string // oldest first
	isPruned         map[string]bool
	restoredSequence uint64
}

func newPast() past {
	return past{revisionUses: map[string]*storepb.RevisionUse{}, isPruned: map[string]bool{}}
}
