package engine

import (
	"context"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/minion/state"
)

// This file places health checks after the changes that they judge.

func (t *task) isCheck() bool { return t.Subject == state.Probe }

// runsLast reports whether a task waits for the end of the run, unless another names it as a requisite.
// A check with failhard or an early order is there to stop what follows it, so it keeps its place.
func (t *task) runsLast() bool { return t.isCheck() && !t.options.FailHard && !t.Chunk.Early() }

// reactBeforeCheck runs the listen reactions that no later state can call for again, which at the end of the run
// is all of them. It reports whether the run goes on.
func (r *run) reactBeforeCheck(ctx context.Context, generation int) bool {
	for _, listener := range r.listeners {
		if r.proceeds(ctx, generation) && listener.result == nil && r.listenTargetsFinished(listener) {
			r.listen(ctx, listener)
		}
	}
	return r.proceeds(ctx, generation)
}

func (r *run) listenTargetsFinished(listener *task) bool {
	for target := range r.unrun(listener.listenerOf.requisites[listen]) {
		if !target.isCheck() {
			return false
		}
	}
	return listener.listenerOf.result != nil
}

// followsChanges reports whether a task is a check, in a run that has changed something or may have.
func (r *run) followsChanges(t *task) bool {
	if t.isCheck() && r.Reboots.Resume != nil {
		return true
	}
	return t.isCheck() && slices.ContainsFunc(r.finished, func(earlier *task) bool {
		return earlier.result.changed || earlier.result.status == report.Unknown
	})
}

// failureBefore returns the first state that failed before a check. A check that onfail names gets none: to give up
// early would set off a remedy for a service that is only slow.
func (r *run) failureBefore(t *task) string {
	if !t.isCheck() {
		return ""
	}
	at := slices.IndexFunc(r.finished, func(earlier *task) bool { return earlier.result.status == report.Failed })
	if at < 0 || r.hasOnFail(t) {
		return ""
	}
	return r.finished[at].label
}

func (r *run) hasOnFail(t *task) bool {
	for range r.namedBy(t, onFail, onFailAny, onFailAll) {
		return true
	}
	return false
}
