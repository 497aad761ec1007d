package jinja

import (
	"cmp"
	"errors"
	"slices"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

// maxFailures bounds the errors that partial renders pass over.
const maxFailures = 100_000

// A body of a partial render may also have ended early for some inputs only.
const (
	mayContinue = broke + 1 + iota
	mayBreak
)

// branchRun is one run of a branch that may not be taken. What it changes is taken back.
type branchRun struct {
	before, after map[value.Value]value.Value // the contents of the lists and mappings that it changed
	bindings      []binding
	result        value.Value
	how           flow
}

type branch func(*frame) (value.Value, flow)

func skip(*frame) (value.Value, flow) { return nil, finished }

// save must precede each change to a list or a mapping.
func (u *Unknowns) save(container value.Value) {
	switch container.(type) {
	case *value.List, *value.Dict:
		if u.branchRun != nil && u.branchRun.before[container] == nil {
			u.branchRun.before[container] = contentsOf(container)
		}
	}
}

func (u *Unknowns) saveAll(v value.Value) {
	if u.branchRun != nil {
		visit(new(value.Walk), v, func(v value.Value) bool {
			u.save(v)
			return true
		})
	}
}

func contentsOf(container value.Value) value.Value {
	if dict, ok := container.(*value.Dict); ok {
		return dict.Copy()
	}
	return value.NewList(slices.Clone(value.Children(container))...)
}

func fill(container, contents value.Value) {
	if dict, ok := container.(*value.Dict); ok {
		dict.Clear()
		dict.Update(contents.(*value.Dict))
	} else {
		container.(*value.List).Items = slices.Clone(value.Children(contents))
	}
}

func (u *Unknowns) runBranch(f *frame, run branch) (*branchRun, string) {
	t := &branchRun{before: map[value.Value]value.Value{}, after: map[value.Value]value.Value{}}
	outer, bindings, inner := u.branchRun, slices.Clone(f.scope.bindings), *f
	u.branchRun, inner.out = t, &buffer{}
	defer func() {
		u.branchRun = outer
		for container, contents := range t.before {
			t.after[container] = contentsOf(container)
			fill(container, contents)
		}
		t.bindings, f.scope.bindings, f.scope.index = f.scope.bindings, bindings, nil
	}()
	t.result, t.how = run(&inner)
	return t, inner.out.output().Text
}

// either runs two branches between which the named input chooses, and keeps what they have in common.
func (u *Unknowns) either(f *frame, name string, first, second branch) (value.Value, flow) {
	line := f.line
	a, aText := u.runBranch(f, first)
	b, bText := u.runBranch(f, second)
	f.line = line
	among := []value.Value{aText, bText, a.result, b.result}
	for _, sides := range [][2]*branchRun{{a, b}, {b, a}} {
		for container, contents := range sides[0].after {
			other, changed := sides[1].after[container]
			if !changed {
				other = contentsOf(container)
			}
			delete(sides[1].after, container)
			u.save(container)
			fill(container, u.common(name, contents, other))
			among = append(among, contents, other)
		}
	}
	among = append(among, u.joinBindings(f.scope, name, a.bindings, b.bindings)...)
	u.noteChoice(f, name, among)
	if aText != bText {
		aText = u.JoinTexts([]string{aText, bText}, func() string { return u.New(name) })
	}
	f.write(aText, span{line: line, literal: true})
	result := u.common(name, a.result, b.result)
	u.last = name
	return result, joinFlows(a.how, b.how)
}

// joinBindings returns the values that differ. A variable has the same place in both lists if s had it before.
func (u *Unknowns) joinBindings(s *scope, name string, a, b []binding) (differing []value.Value) {
	known := len(s.bindings)
	for i := range known {
		if !identical(a[i].value, b[i].value) {
			s.bindings[i].value, differing = u.common(name, a[i].value, b[i].value), append(differing, a[i].value, b[i].value)
		}
	}
	sides := [2]*scope{{parent: s, bindings: a[known:]}, {parent: s, bindings: b[known:]}}
	for _, added := range slices.Concat(a[known:], b[known:]) {
		first, inFirst := sides[0].lookup(added.name)
		second, inSecond := sides[1].lookup(added.name)
		added.value = u.New(name)
		if inFirst && inSecond {
			added.value = u.common(name, first, second)
		}
		s.bind(added)
		differing = append(differing, first, second)
	}
	return differing
}

func joinFlows(a, b flow) flow {
	switch {
	case a == b:
		return a
	case a == broke, a == mayBreak, b == broke, b == mayBreak:
		return mayBreak
	}
	return mayContinue
}

func (u *Unknowns) noteChoice(f *frame, name string, among []value.Value) {
	if u.OnChoice != nil {
		u.OnChoice(f.pos(), name, among)
	}
}

// try returns "" if run succeeds, or else the input that its failure depends on. An error only shows that the result is not known:
// a placeholder is a text whatever the real value's type, and a branch that fails may never be taken.
func (u *Unknowns) try(f *frame, run func()) string {
	depth, nesting, template := f.depth, f.nesting, f.template
	err := py.Try(run)
	if err == nil {
		return ""
	}
	f.depth, f.nesting, f.template = depth, nesting, template
	if name, ok := errors.AsType[UnknownError](err); ok {
		return string(name)
	}
	f.check()
	u.failures++
	if u.failures > maxFailures {
		py.Check(err)
	}
	return cmp.Or(u.last, AnyKey)
}

// dependOn ends what try is running, unless name is empty.
func dependOn(name string) {
	if name != "" {
		py.Check(UnknownError(name))
	}
}
