package engine

import (
	"errors"
	"slices"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// requisiteKind is a kind of requisite. Those that have not run yet are run in this order.
type requisiteKind int

const (
	require requisiteKind = iota
	requireAny
	watch
	watchAny
	prereq
	onFail
	onFailAny
	onFailAll
	onChanges
	onChangesAny
	preRequired // the other end of a prereq
	listen      // orders nothing
	requisiteKinds
)

var requisiteNames = map[string]requisiteKind{
	"require": require, "require_any": requireAny, "watch": watch, "watch_any": watchAny, "prereq": prereq,
	"onfail": onFail, "onfail_any": onFailAny, "onfail_all": onFailAll,
	"onchanges": onChanges, "onchanges_any": onChangesAny, "listen": listen,
}

// listenIn is written on the state that is listened to. The compiler has rewritten the other _in forms.
const listenIn = "listen_in"

// link makes the tasks and resolves every requisite to the tasks it names. It returns what each reference names.
func (r *run) link(chunks []*sls.Chunk) map[reference]*selection {
	r.tasks = make([]*task, len(chunks))
	grains := &grainsView{}
	for i, chunk := range chunks {
		r.tasks[i] = r.newTask(chunk, grains)
	}
	index := newIndex(r.tasks)
	for _, t := range r.tasks {
		for key, written := range t.Chunk.Args.All() {
			name := value.Str(key)
			k, forward := requisiteNames[name]
			if !forward && name != listenIn {
				continue
			}
			targets, err := index.resolve(written)
			if err != nil {
				t.invalid = errors.Join(t.invalid, t.explain(&arguments.Error{Name: name, Err: err}))
			}
			if forward {
				t.requisites[k] = append(t.requisites[k], targets...)
			} else {
				t.attachTo(targets, listen)
			}
		}
	}
	for _, t := range r.tasks {
		r.linkBack(t)
	}
	return index.found
}

// attachTo makes t a requisite of each of the targets.
func (t *task) attachTo(targets selections, k requisiteKind) {
	if len(targets) == 0 {
		return
	}
	self := &selection{ref: reference{t.Chunk.Module, t.label}, tasks: []*task{t}}
	for target := range targets.all() {
		target.requisites[k] = append(target.requisites[k], self)
	}
}

// linkBack tells the states that t names that it reacts to them, or has a prereq on them.
func (r *run) linkBack(t *task) {
	t.attachTo(t.requisites[prereq], preRequired)
	t.reactTo(t.requisites[onChanges], t.requisites[onChangesAny])
	if t.has(watch, watchAny) && t.reacts() {
		t.reactTo(t.requisites[watch], t.requisites[watchAny])
	}
	if t.has(listen) {
		t.listener = &task{
			Instance: t.Instance, label: t.label, options: t.options, listenerOf: t, sensitive: t.sensitive,
			unusable: t.unusable, slots: t.slots, grains: t.grains,
		}
		r.listeners = append(r.listeners, t.listener)
		t.listener.reactTo(t.requisites[listen])
	}
}

func (t *task) reactTo(targets ...selections) {
	for _, s := range slices.Concat(targets...) {
		if len(s.reactors) == 0 {
			for _, target := range s.tasks {
				target.watchedAs = append(target.watchedAs, s)
			}
		}
		s.reactors = append(s.reactors, t)
	}
}

func (t *task) reacts() bool {
	if t.Definition == nil {
		return false
	}
	_, ok := t.Definition.New().(state.Reactor)
	return ok
}
