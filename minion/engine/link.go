package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/glob"
	"kmaster/internal/sls"
	"kmaster/internal/value"
	"kmaster/minion/state"
)

// kind is a kind of requisite. Those that have not run yet are run in this order.
type kind int

const (
	require kind = iota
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

var requisiteNames = map[string]kind{
	"require": require, "require_any": requireAny, "watch": watch, "watch_any": watchAny, "prereq": prereq,
	"onfail": onFail, "onfail_any": onFailAny, "onfail_all": onFailAll,
	"onchanges": onChanges, "onchanges_any": onChangesAny, "listen": listen,
}

// listenIn is written on the state that is listened to. The compiler has rewritten the other _in forms.
const listenIn = "listen_in"

// link makes the tasks and resolves every requisite to the tasks it names.
func (r *run) link(chunks []*sls.Chunk) {
	r.tasks = make([]*task, len(chunks))
	for i, chunk := range chunks {
		r.tasks[i] = r.newTask(chunk)
	}
	index := newIndex(r.tasks)
	for _, t := range r.tasks {
		for key, written := range t.chunk.Args.All() {
			name := value.Str(key)
			k, forward := requisiteNames[name]
			if !forward && name != listenIn {
				continue
			}
			targets, err := index.resolve(written)
			if err != nil {
				t.invalid = errors.Join(t.invalid, t.explain(&state.ArgumentError{Name: name, Err: err}))
			}
			if forward {
				t.add(k, targets...)
				continue
			}
			for _, target := range targets {
				target.add(listen, t)
			}
		}
	}
	for _, t := range r.tasks {
		r.linkBack(t)
	}
}

// add shares the index's slices where it can, since many states may name one large SLS.
func (t *task) add(k kind, targets ...*task) {
	if t.requisites[k] == nil {
		t.requisites[k] = slices.Clip(targets)
	} else {
		t.requisites[k] = append(t.requisites[k], targets...)
	}
}

// linkBack tells the states that t names what they owe it.
func (r *run) linkBack(t *task) {
	for _, target := range t.requisites[prereq] {
		target.add(preRequired, t)
	}
	reactsTo := [][]*task{t.requisites[onChanges], t.requisites[onChangesAny]}
	if len(t.requisites[watch])+len(t.requisites[watchAny]) > 0 && t.reacts() {
		reactsTo = append(reactsTo, t.requisites[watch], t.requisites[watchAny])
	}
	for _, target := range slices.Concat(reactsTo...) {
		target.reactors = append(target.reactors, t)
	}
	if len(t.requisites[listen]) > 0 {
		t.listener = &task{chunk: t.chunk, definition: t.definition, options: t.options, listenerOf: t, warned: true}
		r.listeners = append(r.listeners, t.listener)
		for _, target := range t.requisites[listen] {
			target.reactors = append(target.reactors, t.listener)
		}
	}
}

func (t *task) reacts() bool {
	if t.definition == nil {
		return false
	}
	_, ok := t.definition.New().(state.Reactor)
	return ok
}

// reference is one entry of a requisite: module "id" is any module, and "sls" names a file.
type reference struct{ module, pattern string }

// index finds the tasks that a reference names, in run order.
type index struct {
	all    []*task
	byName map[string][]*task // by ID and by name
	bySLS  map[string][]*task // by their own SLS and those that included it
	found  map[reference][]*task
}

func newIndex(tasks []*task) *index {
	x := &index{all: tasks, byName: make(map[string][]*task, 2*len(tasks)), bySLS: map[string][]*task{}, found: map[reference][]*task{}}
	for _, t := range tasks {
		x.byName[t.chunk.ID] = append(x.byName[t.chunk.ID], t)
		if t.chunk.Name != t.chunk.ID {
			x.byName[t.chunk.Name] = append(x.byName[t.chunk.Name], t)
		}
		x.bySLS[t.chunk.SLS] = append(x.bySLS[t.chunk.SLS], t)
		for _, includer := range t.chunk.IncludedFrom {
			x.bySLS[includer] = append(x.bySLS[includer], t)
		}
	}
	return x
}

func (x *index) resolve(written value.Value) ([]*task, error) {
	var targets []*task
	var missing []string
	for _, entry := range state.OneOrMany(written) {
		for _, ref := range references(entry) {
			found := x.find(ref)
			if len(found) == 0 {
				missing = append(missing, ref.module+": "+ref.pattern)
			}
			if targets == nil {
				targets = slices.Clip(found)
			} else {
				targets = append(targets, found...)
			}
		}
	}
	if len(missing) > 0 {
		return targets, fmt.Errorf("no state matches %s", strings.Join(missing, ", "))
	}
	return targets, nil
}

func references(entry value.Value) []reference {
	dict, ok := entry.(*value.Dict)
	if !ok {
		return []reference{{"id", value.Str(entry)}}
	}
	var refs []reference
	for module, pattern := range dict.All() {
		if pattern != nil { // Salt passes over an entry that a template left empty
			name, _, _ := strings.Cut(value.Str(module), ".")
			refs = append(refs, reference{name, value.Str(pattern)})
		}
	}
	return refs
}

func (x *index) find(ref reference) []*task {
	found, cached := x.found[ref]
	if cached {
		return found
	}
	candidates := x.byName[ref.pattern]
	if glob.IsPattern(ref.pattern) {
		candidates = x.all
	} else if ref.module == "sls" {
		candidates = x.bySLS[ref.pattern]
	}
	for _, t := range candidates {
		if ref.matches(t.chunk) {
			found = append(found, t)
		}
	}
	x.found[ref] = found
	return found
}

func (ref reference) matches(chunk *sls.Chunk) bool {
	if ref.module == "sls" {
		return glob.Match(ref.pattern, chunk.SLS) || slices.Contains(chunk.IncludedFrom, ref.pattern)
	}
	return (ref.module == "id" || ref.module == chunk.Module) &&
		(glob.Match(ref.pattern, chunk.ID) || glob.Match(ref.pattern, chunk.Name))
}
