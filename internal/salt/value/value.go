// Package value is the one data model of templates, YAML, grains, pillar and state arguments.
// It follows Python, because Salt trees are written against Python's values.
package value

// Value is one of nil (None), bool, int, float64, string, Markup, Secret, Tuple, *List and *Dict.
// The template engine adds kinds of its own, which never leave a render.
type Value = any

// List is a mutable sequence, shared by reference.
type List struct{ Items []Value }

// NewList returns a list that owns items.
func NewList(items ...Value) *List { return &List{Items: items} }

// Strings returns a list of the given texts.
func Strings(texts []string) *List {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return &List{Items: items}
}

// Tuple is an immutable sequence.
type Tuple []Value

// Markup is text that Jinja considers safe for HTML, as the json and yaml filters return it.
type Markup string

// Foreign is implemented by kinds that other packages add.
type Foreign interface {
	TypeName() string
	Repr() string
}

// Strict is a Foreign kind that decides for itself what str, bool and == mean.
type Strict interface {
	Foreign
	Str() string
	Truth() bool
	Equal(other Value) bool
}

// Wrapper is a Foreign kind that prints as another value with text around it.
// Printing goes through Wrapped, so that a cycle through the wrapper meets the nesting limit.
type Wrapper interface {
	Foreign
	Wrapped() (before string, inner Value, after string)
}

// AsString returns the text of any string kind. For a Secret, that counts as a read.
func AsString(v Value) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case Markup:
		return string(v), true
	case Secret:
		return v.Reveal(), true
	}
	return "", false
}

// AsSequence returns the items of a list or a tuple, without copying them.
func AsSequence(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

// Children returns the items of a list or a tuple, or the values of a mapping. Anything else has none.
func Children(v Value) []Value {
	if dict, ok := v.(*Dict); ok {
		return dict.Values()
	}
	items, _ := AsSequence(v)
	return items
}

// Truth is Python's bool(v).
func Truth(v Value) bool {
	switch v := v.(type) {
	case nil:
		return false
	case bool:
		return v
	case int:
		return v != 0
	case float64:
		return v != 0
	case *Dict:
		return v.Len() > 0
	case Strict:
		return v.Truth()
	case Secret:
		return v.locked != nil || v.Reveal() != "" // nothing empty is ever encrypted
	}
	if text, ok := AsString(v); ok {
		return text != ""
	}
	if items, ok := AsSequence(v); ok {
		return len(items) > 0
	}
	return true
}

// TypeName is the name of v's type in Python, for messages.
func TypeName(v Value) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int:
		return "int"
	case float64:
		return "float"
	case string, Markup, Secret:
		return "str"
	case Tuple:
		return "tuple"
	case *List:
		return "list"
	case *Dict:
		return "dict"
	case Foreign:
		return v.TypeName()
	}
	return "object"
}
