package engine

import (
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/minion/store/journal"
)

// This file keeps the reactions that a change calls for in the journal until they have succeeded, so that they outlast
// a failure or a crash.

func (t *task) reactor() journal.Reactor {
	return journal.Reactor{Module: t.Chunk.Module, ID: t.label, Name: t.Chunk.AsWritten().Name, Listen: t.listenerOf != nil}
}

// followUp is the pending reaction of a state to its own change; see state.Plan.FollowUp.
func (t *task) followUp() journal.PendingReaction {
	return journal.PendingReaction{Reactor: t.reactor(), Cause: t.label}
}

// loadPending hands the reactions that earlier runs left pending to their states.
func (r *run) loadPending() {
	if r.Journal == nil {
		return
	}
	pending := r.Journal.PendingReactions()
	if len(pending) == 0 {
		return
	}
	// The tree may have been edited since, not least to mend the reaction that failed.
	reactors := map[journal.Reactor][]*task{}
	for _, t := range r.tasks {
		known := keysOf(t.reactor())
		if !t.reacts() && !t.has(onChanges, onChangesAny) {
			known = known[:1] // it would clear another's pending reaction by doing nothing
		}
		for _, key := range known {
			reactors[key] = append(reactors[key], t)
		}
	}
	for _, reaction := range pending {
		r.assignPending(reaction, reactors)
	}
}

// keysOf returns the keys under which a reactor is recognised: whole, by its ID alone, and by its name alone.
func keysOf(reactor journal.Reactor) []journal.Reactor {
	module := reactor.Module
	return []journal.Reactor{
		{Module: module, ID: reactor.ID, Name: reactor.Name}, {Module: module, ID: reactor.ID}, {Module: module, Name: reactor.Name},
	}
}

func (r *run) assignPending(reaction journal.PendingReaction, reactors map[journal.Reactor][]*task) {
	var found []*task
	for _, key := range keysOf(reaction.Reactor) {
		found = reactors[key]
		if len(found) > 0 {
			break
		}
	}
	if len(found) == 0 && reaction.Cause == reaction.Reactor.ID { // a follow-up, whose state may have been mended by a new name
		found = slices.DeleteFunc(slices.Clone(r.tasks), func(t *task) bool {
			return t.Chunk.Module != reaction.Reactor.Module || t.label != reaction.Reactor.ID
		})
	}
	if len(found) == 0 && !r.WholeTop {
		return
	}
	if len(found) == 0 {
		r.warnings = append(r.warnings, diag.At(diag.Pos{}, "%s: %s had yet to react to a change of %s, but is no longer in the tree",
			reaction.Reactor.Module, reaction.Reactor.ID, reaction.Cause))
	}
	kept := false
	for _, reactor := range found {
		if reactor.listener != nil && (reaction.Reactor.Listen || !reactor.has(watch, watchAny, onChanges, onChangesAny)) {
			reactor = reactor.listener
		}
		if r.isRebootedSince(reactor, reaction.Reactor) {
			continue
		}
		reactor.pendingCauses = append(reactor.pendingCauses, reaction.Cause)
		kept = kept || reactor.reactor() == reaction.Reactor
		if !r.Mode.IsDry() {
			r.Journal.AddPending(journal.PendingReaction{Reactor: reactor.reactor(), Cause: reaction.Cause})
		}
	}
	if !kept && !r.Mode.IsDry() {
		r.Journal.Withdraw(reaction)
	}
}

// addPendingOf records the reactions that a task's change calls for. The host syncs them before it makes the change.
func (r *run) addPendingOf(t *task) {
	if r.Mode.IsDry() {
		return
	}
	r.noteChange(t)
	for _, s := range t.watchedAs {
		if s.pendingAddedBy != nil {
			continue // a reaction is pending once, however many changes call for it
		}
		s.pendingAddedBy = t
		for _, reactor := range s.reactors {
			r.addPending(t, journal.PendingReaction{Reactor: reactor.reactor(), Cause: t.label})
			r.noteBoot(reactor)
		}
	}
}

func (r *run) addPending(t *task, reaction journal.PendingReaction) {
	if !r.Mode.IsDry() && r.Journal.AddPending(reaction) {
		t.addedPending = append(t.addedPending, reaction)
	}
}

// withdraw cancels the pending reactions to a change that did not happen. Later changes are taken back too, so none relies on them.
func (r *run) withdraw(t *task) {
	for _, reaction := range t.addedPending {
		r.Journal.Withdraw(reaction)
	}
	t.addedPending = nil
	r.withdrawChange(t)
	for _, s := range t.watchedAs {
		if s.pendingAddedBy == t {
			s.pendingAddedBy = nil
		}
	}
}

// pendingTrigger is the changes of earlier runs that a task has yet to react to.
func (t *task) pendingTrigger() trigger {
	var pending trigger
	for _, cause := range t.pendingCauses {
		pending.raise(yes, cause+" in an earlier run")
	}
	return pending
}

// clearPending clears the pending reactions of the states that have succeeded, once nothing of theirs can still fail.
func (r *run) clearPending() {
	if !r.Host.Settled() {
		return
	}
	for _, t := range r.unflushed {
		if !r.Mode.IsDry() && t.result != nil && t.result.succeeded() && t.reboot == nil && !r.excluded[t] && r.skippedFor[t] == "" {
			if err := r.Journal.ClearPending(t.reactor()); err != nil {
				r.errors = append(r.errors, diag.From(err)...)
			}
		}
	}
	r.unflushed = r.unflushed[:0]
}
