package jinja

import (
	"slices"

	"kmaster/internal/salt/value"
)

// Up to this many variables, scanning a scope beats a map.
const maxScanned = 12

// scope holds the variables that one block of a template has set.
type scope struct {
	parent   *scope
	bindings []binding
	index    map[string]int
	// fixed holds a file's Vars, in the outermost scope.
	fixed *value.Dict
}

type binding struct {
	name  string
	value value.Value
	// imported names are not exported again.
	imported bool
}

func (s *scope) find(name string) *binding {
	if s.index != nil {
		if at, ok := s.index[name]; ok {
			return &s.bindings[at]
		}
		return nil
	}
	for i := range s.bindings {
		if s.bindings[i].name == name {
			return &s.bindings[i]
		}
	}
	return nil
}

func (s *scope) set(name string, v value.Value) { s.bind(binding{name: name, value: v}) }

func (s *scope) bind(b binding) {
	if present := s.find(b.name); present != nil {
		*present = b
		return
	}
	s.bindings = append(s.bindings, b)
	if len(s.bindings) > maxScanned {
		if s.index == nil {
			s.index = map[string]int{}
		}
		for at := len(s.index); at < len(s.bindings); at++ {
			s.index[s.bindings[at].name] = at
		}
	}
}

func (s *scope) clear() { s.bindings, s.index = s.bindings[:0], nil }

func (s *scope) lookup(name string) (value.Value, bool) {
	for ; ; s = s.parent {
		if b := s.find(name); b != nil {
			return b.value, true
		}
		if s.parent == nil {
			return s.fixed.LookupText(name)
		}
	}
}

// snapshot returns the variables as they are now, which is what an import with context sees.
func (s *scope) snapshot() *scope {
	if s == nil {
		return nil
	}
	return &scope{parent: s.parent.snapshot(), bindings: slices.Clone(s.bindings), fixed: s.fixed}
}
