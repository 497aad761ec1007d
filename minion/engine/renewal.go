package engine

import (
	"slices"
	"time"
)

// This file notes when certificates fall due, and chooses the states of a run that only renews them.

// renewal is what a run has found out about its certificates. All but due is for the modes that renew.
type renewal struct {
	due     time.Time       // the earliest
	issued  map[string]bool // the paths of the certificates that it has replaced
	noted   int             // how many of the finished tasks that covers
	changed bool            // any of them did
	behind  map[*selection]checkScope
}

// checkScope is what lies behind a health check, among its requisites and theirs.
type checkScope struct {
	reactor bool // a state that can react, such as a service
	changed bool // one that this run has changed, or is about to restart
}

// note takes in when a certificate falls due. It passes over the zero time.
func (n *renewal) note(due time.Time) {
	if !due.IsZero() && (n.due.IsZero() || due.Before(n.due)) {
		n.due = due
	}
}

// startsRenewal reports whether the run is for a state, rather than for what follows it.
func (r *run) startsRenewal(t *task) bool { return t.Renews || r.Mode == RotateKeys && t.holdsKey() }

// postponeOtherReactions leaves the reactions that no certificate has called for to the next apply. They stay in the journal.
func (r *run) postponeOtherReactions() {
	if !r.Mode.renews() {
		return
	}
	causes, seen := map[string]bool{}, map[*selection]bool{}
	var follow func(*task)
	follow = func(t *task) {
		// One that has yet to react itself comes first, and calls for the others again if it does.
		causes[t.label] = causes[t.label] || r.startsRenewal(t) || len(t.pendingCauses) == 0
		for _, s := range t.watchedAs {
			if !seen[s] {
				seen[s] = true
				for _, reactor := range s.reactors {
					follow(reactor)
				}
			}
		}
	}
	for _, t := range r.tasks {
		if r.startsRenewal(t) {
			follow(t)
		}
	}
	for _, t := range slices.Concat(r.tasks, r.listeners) {
		t.pendingCauses = slices.DeleteFunc(t.pendingCauses, func(cause string) bool { return !causes[cause] })
	}
}

// followsRenewal reports whether a task runs although it has no reaction of its own: it is a health check of what
// has changed, it watches that, or it copies a new certificate.
func (r *run) followsRenewal(t *task, v verdict) bool {
	if !r.Mode.renews() || v.settled != nil {
		return false
	}
	r.noteIssued()
	switch {
	case !r.renewal.changed:
		return false
	case t.isCheck():
		behind := r.scopeOf(t)
		return behind.changed || !behind.reactor // a check that names no service may be about any
	case v.react.level != no:
		return true
	}
	return slices.ContainsFunc(t.LocalSources(), func(source string) bool { return r.renewal.issued[source] })
}

func (r *run) noteIssued() {
	for _, t := range r.finished[min(r.renewal.noted, len(r.finished)):] {
		r.renewal.changed = r.renewal.changed || t.result.changed
		if t.result.changed && r.startsRenewal(t) {
			for _, name := range t.keyPaths() {
				r.renewal.issued[name] = true
			}
		}
	}
	r.renewal.noted = len(r.finished)
	if !r.renewal.changed {
		r.renewal.changed = slices.ContainsFunc(r.listeners, func(listener *task) bool { return len(listener.pendingCauses) > 0 })
	}
}

func (r *run) scopeOf(t *task) (total checkScope) {
	for k := range listen {
		for _, s := range t.requisites[k] {
			behind := r.scopeBehind(s)
			total = checkScope{total.reactor || behind.reactor, total.changed || behind.changed}
		}
	}
	return total
}

func (r *run) scopeBehind(s *selection) checkScope {
	total, known := r.renewal.behind[s]
	if known {
		return total
	}
	r.renewal.behind[s] = total // ends a cycle
	for _, t := range s.tasks {
		behind := r.scopeOf(t)
		total.reactor = total.reactor || behind.reactor || t.reacts()
		total.changed = total.changed || behind.changed || t.result != nil && t.result.changed ||
			t.listener != nil && r.listenTrigger(t.listener).level != no
	}
	r.renewal.behind[s] = total
	return total
}
