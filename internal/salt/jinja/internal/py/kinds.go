package py

import (
	"fmt"
	"strings"

	"kmaster/internal/salt/value"
)

// Range is the result of range().
type Range struct{ Start, Stop, Step int }

// TypeName implements value.Foreign.
func (Range) TypeName() string { return "range" }

// Repr implements value.Foreign.
func (r Range) Repr() string {
	if r.Step == 1 {
		return fmt.Sprintf("range(%d, %d)", r.Start, r.Stop)
	}
	return fmt.Sprintf("range(%d, %d, %d)", r.Start, r.Stop, r.Step)
}

// Str implements value.Strict.
func (r Range) Str() string { return r.Repr() }

// Truth implements value.Strict.
func (r Range) Truth() bool { return r.Len() > 0 }

// Equal implements value.Strict.
func (r Range) Equal(other Value) bool {
	second, ok := other.(Range)
	return ok && value.Equal(value.Tuple(r.Items()), value.Tuple(second.Items()))
}

// Len is unsigned, since the distance between two integers may not fit in one.
func (r Range) Len() uint {
	switch {
	case r.Step > 0 && r.Start < r.Stop:
		return (uint(r.Stop-r.Start)-1)/uint(r.Step) + 1
	case r.Step < 0 && r.Start > r.Stop:
		return (uint(r.Start-r.Stop)-1)/uint(-r.Step) + 1
	}
	return 0
}

// Items implements Sequence.
func (r Range) Items() []Value {
	items := make([]Value, r.Len())
	for i := range items {
		items[i] = r.Start + i*r.Step
	}
	return items
}

// Iterator is what Python makes lazily, such as the result of the map filter.
// It can be read only once, has no length, and is always true.
type Iterator struct{ rest []Value }

// NewIterator returns an iterator over items.
func NewIterator(items []Value) *Iterator { return &Iterator{items} }

// TypeName implements value.Foreign.
func (*Iterator) TypeName() string { return "generator" }

// Repr implements value.Foreign.
func (*Iterator) Repr() string { return "<generator object>" }

// Items implements Sequence.
func (it *Iterator) Items() []Value {
	items := it.rest
	it.rest = nil
	return items
}

// view is the result of a mapping's keys, values or items method.
type view struct {
	dict *value.Dict
	of   string
}

func (v *view) TypeName() string {
	if v.dict.Ordered {
		return "odict_" + v.of
	}
	return "dict_" + v.of
}

func (v *view) Wrapped() (before string, inner Value, after string) {
	return v.TypeName() + "(", value.NewList(v.Items()...), ")"
}

func (v *view) Repr() string { return value.OrderedRepr(v) }
func (v *view) Str() string  { return v.Repr() }
func (v *view) Truth() bool  { return v.dict.Len() > 0 }

func (v *view) Equal(other Value) bool {
	second, ok := other.(*view)
	if ok && v.of == "items" && second.of == "items" {
		return v == second || value.Equal(Plain(v.dict), Plain(second.dict))
	}
	return v == other || v.of == "keys" && NewSet(v.Items()).Equal(other)
}

func (v *view) Items() []Value {
	switch v.of {
	case "keys":
		return v.dict.Keys()
	case "values":
		return v.dict.Values()
	}
	return v.dict.Pairs()
}

// Namespace is the result of namespace(): the one object whose attributes a template can set.
type Namespace struct{ Attributes *value.Dict }

// TypeName implements value.Foreign.
func (*Namespace) TypeName() string { return "Namespace" }

// Repr implements value.Foreign.
func (n *Namespace) Repr() string { return value.Repr(n) }

// Wrapped implements value.Wrapper.
func (n *Namespace) Wrapped() (before string, inner Value, after string) {
	return "<Namespace ", n.Attributes, ">"
}

// Attr implements Attributed.
func (n *Namespace) Attr(name string) (Value, bool) { return n.Attributes.Lookup(name) }

// Group is an item of the groupby filter's result: a pair whose parts also have names.
type Group struct{ Grouper, List Value }

// TypeName implements value.Foreign.
func (*Group) TypeName() string { return "tuple" }

// Repr implements value.Foreign.
func (g *Group) Repr() string { return value.Repr(g) }

// Wrapped implements value.Wrapper.
func (g *Group) Wrapped() (before string, inner Value, after string) {
	return "", value.Tuple(g.Items()), ""
}

// Items implements Sequence.
func (g *Group) Items() []Value { return []Value{g.Grouper, g.List} }

// Attr implements Attributed.
func (g *Group) Attr(name string) (Value, bool) {
	if name == "grouper" {
		return g.Grouper, true
	}
	return g.List, name == "list"
}

// Bytes is an encoded string.
type Bytes string

// TypeName implements value.Foreign.
func (Bytes) TypeName() string { return "bytes" }

// Repr implements value.Foreign.
func (b Bytes) Repr() string {
	var out strings.Builder
	for _, c := range value.Repr(latin1(string(b))) {
		if c < 0x80 {
			out.WriteRune(c)
		} else {
			fmt.Fprintf(&out, `\x%02x`, c)
		}
	}
	return "b" + out.String()
}

// IsKey implements value.ForeignKey.
func (Bytes) IsKey() {}

// Str implements value.Strict.
func (b Bytes) Str() string { return b.Repr() }

// Truth implements value.Strict.
func (b Bytes) Truth() bool { return b != "" }

// Equal implements value.Strict.
func (b Bytes) Equal(other Value) bool { return other == b }

func latin1(data string) string {
	var text strings.Builder
	for i := range len(data) {
		text.WriteRune(rune(data[i]))
	}
	return text.String()
}
