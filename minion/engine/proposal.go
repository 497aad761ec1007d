package engine

import (
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// Proposal is one plan of a state, just before the host gets its steps. A state that is held back makes none.
type Proposal struct {
	*state.Instance
	Position int // that the state will have in the report, unless it is taken back and run again
	Plan     state.Plan
	Before   host.View
	After    *host.Draft
	Watchers []string // the IDs of the states that react to its change
}

// Recorder keeps a record that must be made ahead of a change, such as the ledger of created files.
type Recorder interface {
	Proposed(Proposal)
}

// record shows a plan to the recorders.
func (r *run) record(t *task, draft *host.Draft, plan state.Plan, lookahead bool) {
	r.backlog.proposed = draft
	if len(r.Recorders) == 0 || lookahead || t.nested { // the next run may not call it, which must not make orphans of its files
		return
	}
	proposal := Proposal{Instance: &t.Instance, Position: len(r.finished), Plan: plan, Before: r.Host.View(), After: draft}
	if len(draft.Steps()) > 0 {
		const enough = 5 // for a warning
		for _, s := range t.watchedAs {
			for _, reactor := range s.reactors[:min(len(s.reactors), enough-len(proposal.Watchers))] {
				proposal.Watchers = append(proposal.Watchers, reactor.label)
			}
		}
	}
	for _, recorder := range r.Recorders {
		recorder.Proposed(proposal)
	}
}
