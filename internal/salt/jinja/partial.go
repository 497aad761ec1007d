package jinja

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

const (
	placeholderPrefix = "kmunknown"
	// AnyKey names what depends on a hidden mapping as a whole, or on an input that cannot be told.
	AnyKey = "*"
)

// Placeholder matches the text that stands for an unknown value.
var Placeholder = regexp.MustCompile(placeholderPrefix + `(\d+)x\d+x`)

// Unknowns makes renders partial: they run without some of their inputs, and give what they would give for any.
// An unknown value is a placeholder text, so it can be printed and stored. Whatever is computed from one is unknown
// too, and of branches that one chooses among only what they have in common remains. A mapping with a placeholder
// for a key may have any further keys, and such an item of a list stands for any number of items.
//
// It is not safe for concurrent use.
type Unknowns struct {
	// JoinTexts returns what differing texts have in common, with placeholders for the rest.
	JoinTexts func(texts []string, placeholder func() string) string
	// OnChoice, if set, is told of each place where the named input chooses among values. There are none where
	// it keeps a statement, such as an include, from running.
	OnChoice func(pos diag.Pos, name string, among []value.Value)

	names            []string
	indexes          map[string]int
	absent           []string
	last             string // the name that was met last
	serial, failures int
	branchRun        *branchRun
	caller           *frame                // of the Func that is running
	running          map[*macro]*branchRun // each with the branch run in which it was called
}

type unknownsKey struct{}

// WithUnknowns returns a context under which renders are partial.
func WithUnknowns(ctx context.Context, u *Unknowns) context.Context {
	return context.WithValue(ctx, unknownsKey{}, u)
}

// UnknownsOf returns those of a partial render, or nil.
func UnknownsOf(ctx context.Context) *Unknowns {
	u, _ := ctx.Value(unknownsKey{}).(*Unknowns)
	return u
}

// UnknownError is what a Func returns if its result depends on the unknown input of that name.
type UnknownError string

func (e UnknownError) Error() string { return "it depends on " + string(e) }

// New returns a placeholder for a value that depends on the named input.
func (u *Unknowns) New(name string) string {
	index, known := u.indexes[name]
	if !known {
		if u.indexes == nil {
			u.indexes = map[string]int{}
		}
		index, u.indexes[name], u.names = len(u.names), len(u.names), append(u.names, name)
	}
	u.serial++
	u.last = name
	return placeholderPrefix + strconv.Itoa(index) + "x" + strconv.Itoa(u.serial) + "x"
}

// Hide makes each key that d lacks an unknown input of that name, except the absent ones.
func (u *Unknowns) Hide(d *value.Dict, absent ...string) {
	u.absent = absent
	u.open(d, AnyKey)
}

// Mapping returns a mapping of which nothing is known.
func (u *Unknowns) Mapping(name string) *value.Dict {
	return value.NewDict(u.New(name), u.New(name))
}

func (u *Unknowns) open(d *value.Dict, name string) {
	if u.lastIn(d.Keys()) == "" {
		d.Update(u.Mapping(name))
	}
}

// Missing returns the input that decides whether d has a key that it seems to lack, or "" if it does lack it.
func (u *Unknowns) Missing(d *value.Dict, key value.Value) string {
	name := u.lastIn(d.Keys())
	if text, ok := key.(string); ok && name == AnyKey {
		if slices.Contains(u.absent, text) {
			return ""
		}
		return text
	}
	return name
}

func textOf(v value.Value) string {
	switch v := v.(type) {
	case string:
		return v
	case value.Markup:
		return string(v)
	}
	return ""
}

// Of returns the input that a text depends on, or "" for a known text and for any other kind.
func (u *Unknowns) Of(v value.Value) string {
	text := textOf(v)
	if !strings.Contains(text, placeholderPrefix) {
		return ""
	}
	if match := Placeholder.FindStringSubmatch(text); match != nil {
		if index, err := strconv.Atoi(match[1]); err == nil && index < len(u.names) {
			u.last = u.names[index]
			return u.last
		}
	}
	return ""
}

// Whole is Of for a value of which nothing is known, not even its kind.
func (u *Unknowns) Whole(v value.Value) string {
	if name := u.Of(v); name != "" && Placeholder.FindString(textOf(v)) == textOf(v) {
		return name
	}
	return ""
}

func (u *Unknowns) lastIn(items []value.Value) string {
	for _, item := range slices.Backward(items) {
		if name := u.Of(item); name != "" {
			return name
		}
	}
	return ""
}

// In is Of for values and all that they hold.
func (u *Unknowns) In(values ...value.Value) (name string) {
	visit(new(value.Walk), value.Tuple(values), func(v value.Value) bool {
		name = u.Of(v)
		return name == ""
	})
	return name
}

// visit calls more for v and all that it holds, keys included, until that returns false.
func visit(w *value.Walk, v value.Value, more func(value.Value) bool) bool {
	if namespace, ok := v.(*py.Namespace); ok {
		v = namespace.Attributes
	}
	if !more(v) {
		return false
	}
	items := value.Children(v)
	if dict, ok := v.(*value.Dict); ok {
		items = append(items, dict.Keys()...)
	}
	if len(items) == 0 {
		return true
	}
	w.Enter(len(items))
	defer w.Leave()
	return !slices.ContainsFunc(items, func(item value.Value) bool { return !visit(w, item, more) })
}

// Choose returns what is known of a Func's result that is one of several values, as the named input decides.
func (u *Unknowns) Choose(name string, values []value.Value) value.Value {
	u.noteChoice(u.caller, name, values)
	return u.common(name, values...)
}

func (u *Unknowns) common(name string, values ...value.Value) value.Value {
	joined := values[0]
	for _, v := range values[1:] {
		joined = u.join(new(value.Walk), name, joined, v)
	}
	return joined
}

func (u *Unknowns) join(w *value.Walk, name string, a, b value.Value) value.Value {
	if identical(a, b) {
		return a
	}
	switch a := a.(type) {
	case *value.Dict:
		if b, ok := b.(*value.Dict); ok {
			return u.joinDicts(w, name, a, b)
		}
	case *value.List, value.Tuple:
		if others, ok := value.AsSequence(b); ok {
			return u.joinItems(w, name, value.Children(a), others)
		}
	case string, value.Markup:
		if textOf(b) != "" {
			return u.JoinTexts([]string{textOf(a), textOf(b)}, func() string { return u.New(name) })
		}
	}
	return u.New(name)
}

func identical(a, b value.Value) bool {
	if a, ok := a.(value.Tuple); ok {
		b, ok := b.(value.Tuple)
		return ok && len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
	}
	return a == b
}

func (u *Unknowns) joinDicts(w *value.Walk, name string, a, b *value.Dict) *value.Dict {
	w.Enter(a.Len())
	defer w.Leave()
	joined := &value.Dict{Ordered: a.Ordered}
	for key, v := range a.All() {
		if other, ok := b.Lookup(key); ok {
			joined.Set(key, u.join(w, name, v, other))
		}
	}
	if joined.Len() < max(a.Len(), b.Len()) {
		u.open(joined, name)
	}
	return joined
}

func (u *Unknowns) joinItems(w *value.Walk, name string, a, b []value.Value) *value.List {
	w.Enter(len(a))
	defer w.Leave()
	joined := value.NewList()
	for i := range min(len(a), len(b)) {
		joined.Items = append(joined.Items, u.join(w, name, a[i], b[i]))
	}
	if count := len(joined.Items); len(a) != len(b) && (count == 0 || u.Whole(joined.Items[count-1]) == "") {
		joined.Items = append(joined.Items, u.New(name))
	}
	return joined
}
