package py

import (
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
)

// MaxItems bounds one list: at 16 bytes an item, it matches the limit on a text.
const MaxItems = value.MaxText / 16

// CheckItems raises if a list of the given length is past MaxItems.
func CheckItems(count int) {
	if count > MaxItems {
		RaiseLimit("a list is past the size limit of %d items", MaxItems)
	}
}

// Engine is the render that a builtin runs in.
type Engine interface {
	// Filter and Test apply a filter or a test by its name.
	Filter(name string, v Value, args Args) Value
	Test(name string, v Value, args Args) bool
	// Invoke calls any callable value.
	Invoke(callee Value, args Args) Value
	// Step counts one iteration of a loop that may be long, and raises if the render must stop.
	Step()
	// Charge counts the size of a value that was made, or copied into another.
	Charge(v Value)
	// Meter is that of the evaluation, or nil.
	Meter() *budget.Meter
	Autoescape() bool
}

// Call is one call of a Builtin.
type Call struct {
	Args
	Name   string
	Engine Engine
}

// Bind is Args.Unpack, raising its error.
func (c Call) Bind(parameters ...any) {
	if len(parameters) == 0 && len(c.Positional) == 0 && c.Keywords == nil {
		return
	}
	if err := c.Unpack(parameters...); err != nil {
		Raise("%s: %w", c.Name, err)
	}
}

// One binds a call that takes one argument of any kind.
func (c Call) One() Value {
	if len(c.Positional) == 1 && c.Keywords == nil {
		return c.Positional[0]
	}
	var other Value
	c.Bind("other", &other)
	return other
}

// Text returns the text of v, which must be a string.
func (c Call) Text(v Value) string {
	text, ok := value.AsString(v)
	if !ok {
		c.Reject(v, "a string")
	}
	return text
}

// Dict returns v, which must be a mapping.
func (c Call) Dict(v Value) *value.Dict {
	dict, ok := v.(*value.Dict)
	if !ok {
		c.Reject(v, "a mapping")
	}
	return dict
}

// Reject raises the error for an operand of the wrong type.
func (c Call) Reject(v Value, want string) {
	Defined(v)
	Raise("%s: needs %s, not %s", c.Name, want, value.TypeName(v))
}

// Builtin is a filter, a test or a method applied to v, or a global function, for which v is nil.
type Builtin func(c Call, v Value) Value

// Table holds builtins by name.
type Table map[string]Builtin

// OfValue makes a builtin that takes no arguments.
func OfValue[T any](f func(Value) T) Builtin {
	return func(c Call, v Value) Value {
		c.Bind()
		return f(v)
	}
}

// OfText makes a builtin that takes no arguments and applies to strings only.
func OfText[T any](f func(string) T) Builtin {
	return func(c Call, v Value) Value {
		c.Bind()
		return f(c.Text(v))
	}
}

// Function is a builtin as a value: a global function, or a method together with its owner.
type Function struct {
	Name    string
	Builtin Builtin
	Owner   Value
}

// TypeName implements value.Foreign.
func (*Function) TypeName() string { return "builtin_function_or_method" }

// Repr implements value.Foreign.
func (f *Function) Repr() string { return "<built-in method " + f.Name + ">" }
