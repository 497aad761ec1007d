package engine

import (
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/minion/store/journal"
)

func (t *task) reactor() journal.Reactor {
	return journal.Reactor{Module: t.Chunk.Module, ID: t.label, Name: t.Chunk.AsWritten().Name, Listen: t.listenerOf != nil}
}

// followUp is the debt of a state to its own change; see state.Plan.FollowUp.
func (t *task) followUp() journal.PendingReaction {
	return journal.PendingReaction{Reactor: t.reactor(), Cause: t.label}
}

// loadDebts hands what earlier runs left owing to the states that must react.
func (r *run) loadDebts() {
	if r.Journal == nil {
		return
	}
	debts := r.Journal.PendingReactions()
	if len(debts) == 0 {
		return
	}
	// The tree may have been edited since, not least to mend the reaction that failed.
	heirs := map[journal.Reactor][]*task{}
	for _, t := range r.tasks {
		known := spellings(t.reactor())
		if !t.reacts() && !t.has(onChanges, onChangesAny) {
			known = known[:1] // it would clear another's debt by doing nothing
		}
		for _, spelling := range known {
			heirs[spelling] = append(heirs[spelling], t)
		}
	}
	for _, debt := range debts {
		r.inherit(debt, heirs)
	}
}

// spellings returns the keys under which a reactor is recognised: whole, by its ID alone, and by its name alone.
func spellings(reactor journal.Reactor) []journal.Reactor {
	module := reactor.Module
	return []journal.Reactor{
		{Module: module, ID: reactor.ID, Name: reactor.Name}, {Module: module, ID: reactor.ID}, {Module: module, Name: reactor.Name},
	}
}

func (r *run) inherit(debt journal.PendingReaction, heirs map[journal.Reactor][]*task) {
	var found []*task
	for _, spelling := range spellings(debt.Reactor) {
		if found = heirs[spelling]; len(found) > 0 {
			break
		}
	}
	if len(found) == 0 && debt.Cause == debt.Reactor.ID { // a follow-up, whose state may have been mended by a new name
		found = slices.DeleteFunc(slices.Clone(r.tasks), func(t *task) bool {
			return t.Chunk.Module != debt.Reactor.Module || t.label != debt.Reactor.ID
		})
	}
	if len(found) == 0 && !r.WholeTop {
		return
	}
	if len(found) == 0 {
		r.warnings = append(r.warnings, diag.At(diag.Pos{}, "%s: %s had yet to react to a change of %s, but is no longer in the tree",
			debt.Reactor.Module, debt.Reactor.ID, debt.Cause))
	}
	kept := false
	for _, heir := range found {
		if heir.listener != nil && (debt.Reactor.Listen || !heir.has(watch, watchAny, onChanges, onChangesAny)) {
			heir = heir.listener
		}
		heir.owedFor = append(heir.owedFor, debt.Cause)
		kept = kept || heir.reactor() == debt.Reactor
		if !r.Mode.IsDry() {
			r.Journal.AddPending(journal.PendingReaction{Reactor: heir.reactor(), Cause: debt.Cause})
		}
	}
	if !kept && !r.Mode.IsDry() {
		r.Journal.Withdraw(debt)
	}
}

// owe records the reactions that a task's change calls for. The host syncs them before it makes the change.
func (r *run) owe(t *task) {
	if r.Mode.IsDry() {
		return
	}
	r.noteChange(t)
	for _, s := range t.watchedAs {
		if s.owedBy != nil {
			continue // a reaction is owed once, however many changes call for it
		}
		s.owedBy = t
		for _, reactor := range s.reactors {
			r.incur(t, journal.PendingReaction{Reactor: reactor.reactor(), Cause: t.label})
		}
	}
}

func (r *run) incur(t *task, debt journal.PendingReaction) {
	if !r.Mode.IsDry() && r.Journal.AddPending(debt) {
		t.incurred = append(t.incurred, debt)
	}
}

// withdraw cancels the debts of a change that did not happen. No later change stands, so none relies on them.
func (r *run) withdraw(t *task) {
	for _, debt := range t.incurred {
		r.Journal.Withdraw(debt)
	}
	t.incurred = nil
	r.withdrawChange(t)
	for _, s := range t.watchedAs {
		if s.owedBy == t {
			s.owedBy = nil
		}
	}
}

// owed is the changes of earlier runs that a task has yet to react to.
func (t *task) owed() trigger {
	var owed trigger
	for _, cause := range t.owedFor {
		owed.raise(yes, cause+" in an earlier run")
	}
	return owed
}

// payDebts clears what is owed to the reactors that have succeeded, once nothing of theirs can still fail.
func (r *run) payDebts() {
	if !r.Host.Settled() {
		return
	}
	for _, t := range r.unpaid {
		if !r.Mode.IsDry() && t.result != nil && t.result.succeeded() && !r.aside[t] && r.spared[t] == "" {
			if err := r.Journal.ClearPending(t.reactor()); err != nil {
				r.errors = append(r.errors, diag.From(err)...)
			}
		}
	}
	r.unpaid = r.unpaid[:0]
}
