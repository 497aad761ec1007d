package engine

import (
	"kmaster/internal/salt/sls"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// Proposal is one plan of a state, just before the host gets its steps. A state that is held back makes none.
type Proposal struct {
	Chunk    *sls.Chunk
	Position int // that the state will have in the report, unless it is taken back and run again
	Plan     state.Plan
	Before   host.View
	After    *host.Draft
	Watchers []string // the IDs of the states that react to its change
}

func (r *run) announce(t *task, draft *host.Draft, plan state.Plan, preview bool) {
	r.backlog.proposed = draft
	if r.Proposed == nil || preview {
		return
	}
	proposal := Proposal{Chunk: t.chunk, Position: len(r.finished), Plan: plan, Before: r.Host.View(), After: draft}
	if len(draft.Steps()) > 0 {
		const enough = 5 // for a warning
		for _, s := range t.watchedAs {
			for _, reactor := range s.reactors[:min(len(s.reactors), enough-len(proposal.Watchers))] {
				proposal.Watchers = append(proposal.Watchers, reactor.label)
			}
		}
	}
	r.Proposed(proposal)
}
