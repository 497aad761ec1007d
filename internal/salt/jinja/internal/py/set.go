package py

import (
	"slices"

	"kmaster/internal/salt/value"
)

// Set is Python's set, except that it keeps the order of insertion.
type Set struct{ members *value.Dict }

// NewSet returns the set of items, which must be hashable.
func NewSet(items []Value) *Set {
	set := &Set{value.NewDict()}
	for _, item := range items {
		set.members.Set(Key(item), nil)
	}
	return set
}

// TypeName implements value.Foreign.
func (*Set) TypeName() string { return "set" }

// Repr implements value.Foreign.
func (s *Set) Repr() string {
	if !s.Truth() {
		return "set()"
	}
	list := value.Repr(value.NewList(s.Items()...))
	return "{" + list[1:len(list)-1] + "}"
}

// Str implements value.Strict.
func (s *Set) Str() string { return s.Repr() }

// Truth implements value.Strict.
func (s *Set) Truth() bool { return s.members.Len() > 0 }

// Equal implements value.Strict.
func (s *Set) Equal(other Value) bool {
	second, ok := asSet(other)
	return ok && s.members.Len() == second.members.Len() && s.within(second)
}

// Items implements Sequence.
func (s *Set) Items() []Value { return s.members.Keys() }

// asSet returns a set, or the keys of a mapping as one.
func asSet(v Value) (*Set, bool) {
	if keys, ok := v.(*view); ok && keys.of == "keys" {
		return &Set{keys.dict}, true
	}
	set, ok := v.(*Set)
	return set, ok
}

func (s *Set) within(other *Set) bool { return !s.Difference(other).Truth() }

// Union is s | other.
func (s *Set) Union(other *Set) *Set { return NewSet(slices.Concat(s.Items(), other.Items())) }

// Difference is s - other.
func (s *Set) Difference(other *Set) *Set {
	return NewSet(slices.DeleteFunc(s.Items(), other.members.Has))
}

// Intersection is s & other.
func (s *Set) Intersection(other *Set) *Set { return s.Difference(s.Difference(other)) }

// SymmetricDifference is s ^ other.
func (s *Set) SymmetricDifference(other *Set) *Set {
	return s.Difference(other).Union(other.Difference(s))
}

var setMethods = Table{
	"union":                       combining((*Set).Union),
	"difference":                  combining((*Set).Difference),
	"intersection":                combining((*Set).Intersection),
	"symmetric_difference":        combining((*Set).SymmetricDifference),
	"update":                      inPlace(combining((*Set).Union)),
	"difference_update":           inPlace(combining((*Set).Difference)),
	"intersection_update":         inPlace(combining((*Set).Intersection)),
	"symmetric_difference_update": inPlace(combining((*Set).SymmetricDifference)),
	"issubset":                    relating((*Set).within),
	"issuperset":                  relating(func(s, other *Set) bool { return other.within(s) }),
	"isdisjoint":                  relating(func(s, other *Set) bool { return !s.Intersection(other).Truth() }),
	"copy":                        OfValue(func(v Value) *Set { return NewSet(Items(v)) }),
	"clear":                       inPlace(OfValue(func(Value) *Set { return NewSet(nil) })),
	"add": func(c Call, v Value) Value {
		v.(*Set).members.Set(Key(c.One()), nil)
		return nil
	},
	"discard": func(c Call, v Value) Value {
		v.(*Set).members.Delete(Key(c.One()))
		return nil
	},
	"remove": func(c Call, v Value) Value {
		if _, ok := v.(*Set).members.Delete(Key(c.One())); !ok {
			Raise("remove: the item is not in the set")
		}
		return nil
	},
	"pop": func(c Call, v Value) Value {
		c.Bind()
		return takeItem(c, v.(*Set).members, false)[0]
	},
}

func combining(combine func(s, other *Set) *Set) Builtin {
	return func(c Call, v Value) Value {
		var others []Value
		c.Bind("*", &others)
		result := NewSet(Items(v))
		for _, other := range others {
			c.Engine.Step()
			result = combine(result, NewSet(Items(other)))
		}
		c.Engine.Charge(result.members)
		return result
	}
}

func inPlace(method Builtin) Builtin {
	return func(c Call, v Value) Value {
		v.(*Set).members = method(c, v).(*Set).members
		return nil
	}
}

func relating(relation func(s, other *Set) bool) Builtin {
	return func(c Call, v Value) Value { return relation(v.(*Set), NewSet(Items(c.One()))) }
}
