package sls

import (
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
)

// unit is one SLS file of a compile.
type unit struct {
	name         string
	includedFrom []string
	source       *render.Source
	declarations []*declaration
	extensions   []*declaration
}

// place is a line of a unit's rendered text.
type place struct {
	unit *unit
	line int
}

func (p place) pos() diag.Pos { return p.unit.source.Pos(p.line) }

func (p place) problem(format string, args ...any) diag.Problem {
	return p.unit.source.Problem(p.line, format, args...)
}

// declaration is all that is written under one ID.
type declaration struct {
	place
	id       string
	states   []*state
	warnings diag.List
}

func (d *declaration) state(module string) *state {
	if at := slices.IndexFunc(d.states, func(s *state) bool { return s.module == module }); at >= 0 {
		return d.states[at]
	}
	return nil
}

// state is one module under an ID. With `names` it becomes several chunks.
type state struct {
	place
	owner     *declaration
	module    string
	functions []string // exactly one, once verified
	args      []arg
	sensitive bool // a render that read a secret added to one of its requisites
}

func (s *state) warn(at place, format string, args ...any) {
	s.owner.warnings = append(s.owner.warnings, at.problem(format, args...))
}

// arg is one item of a state's list. Its value may be shared with a cache, unless it is owned.
type arg struct {
	place
	key   string
	value value.Value
	owned bool
	// siblings are further keys of the same item. They reach the chunk, but Salt's rewriting looks at first keys only.
	siblings []arg
}

// appendItems adds to the argument's list.
func (a *arg) appendItems(items []value.Value) {
	if !a.owned {
		a.value, a.owned = value.NewList(slices.Clone(a.value.(*value.List).Items)...), true
	}
	list := a.value.(*value.List)
	list.Items = append(list.Items, items...)
}

// allArgs yields every key of every item, in written order.
func (s *state) allArgs(yield func(arg) bool) {
	for _, a := range s.args {
		if !yield(a) || slices.ContainsFunc(a.siblings, func(sibling arg) bool { return !yield(sibling) }) {
			return
		}
	}
}
