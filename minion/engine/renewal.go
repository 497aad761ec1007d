package engine

import (
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
)

// This file chooses the states of a run that only renews certificates.

// renewal is what such a run has found out.
type renewal struct {
	issued   map[string]bool // the paths of the certificates that it has replaced
	noted    int             // how many of the finished tasks that covers
	changed  bool            // any of them did
	concerns map[*selection]concern
}

// concern is what lies behind a health check, among its requisites and theirs.
type concern struct {
	reactor bool // a state that can react, such as a service
	changed bool // one that this run has changed, or is about to restart
}

func (r *run) renewing() bool { return r.Focus != nil && r.Focus.Certificates }

func (t *task) isCertificate() bool { return t.chunk.IsAny("pki.certificate") }

// deferOtherDebts leaves the reactions that no certificate has called for to the next apply. They stay in the journal.
func (r *run) deferOtherDebts() {
	if !r.renewing() {
		return
	}
	causes, seen := map[string]bool{}, map[*selection]bool{}
	var follow func(*task)
	follow = func(t *task) {
		// One that has yet to react itself comes first, and calls for the others again if it does.
		causes[t.label] = causes[t.label] || t.isCertificate() || len(t.owedFor) == 0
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
		if t.isCertificate() {
			follow(t)
		}
	}
	for _, t := range slices.Concat(r.tasks, r.listeners) {
		t.owedFor = slices.DeleteFunc(t.owedFor, func(cause string) bool { return !causes[cause] })
	}
}

// followsRenewal reports whether a task runs although it has no reaction of its own: it is a health check of what
// has changed, it watches that, or it copies a new certificate.
func (r *run) followsRenewal(t *task, v verdict) bool {
	if !r.renewing() || v.settled != nil {
		return false
	}
	r.noteIssued()
	switch {
	case !r.renewal.changed:
		return false
	case t.isCheck():
		behind := r.concernOf(t)
		return behind.changed || !behind.reactor // a check that names no service may be about any
	case v.react.level != no:
		return true
	}
	return slices.ContainsFunc(preview.Texts(value.NewList(t.chunk.Args.Get("source"), t.chunk.Args.Get("sources"))), func(source string) bool {
		return r.renewal.issued[strings.TrimPrefix(source, "file://")]
	})
}

func (r *run) noteIssued() {
	for _, t := range r.finished[min(r.renewal.noted, len(r.finished)):] {
		r.renewal.changed = r.renewal.changed || t.result.changed
		if t.result.changed && t.isCertificate() {
			r.renewal.issued[t.chunk.Name] = true
		}
	}
	r.renewal.noted = len(r.finished)
	if !r.renewal.changed {
		r.renewal.changed = slices.ContainsFunc(r.listeners, func(listener *task) bool { return len(listener.owedFor) > 0 })
	}
}

func (r *run) concernOf(t *task) (total concern) {
	for k := range listen {
		for _, s := range t.requisites[k] {
			behind := r.concernBehind(s)
			total = concern{total.reactor || behind.reactor, total.changed || behind.changed}
		}
	}
	return total
}

func (r *run) concernBehind(s *selection) concern {
	total, known := r.renewal.concerns[s]
	if known {
		return total
	}
	r.renewal.concerns[s] = total // ends a cycle
	for _, t := range s.tasks {
		behind := r.concernOf(t)
		total.reactor = total.reactor || behind.reactor || t.reacts()
		total.changed = total.changed || behind.changed || t.result != nil && t.result.changed ||
			t.listener != nil && r.heard(t.listener).level != no
	}
	r.renewal.concerns[s] = total
	return total
}
