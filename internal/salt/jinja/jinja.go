// Package jinja renders Jinja templates as Salt does: Jinja 3.1 with strict undefined values, Python's semantics,
// and Salt's own tags, filters and newline rules. docs/templates.md describes the language.
//
// [Parse] gives an immutable [Template], which may be cached and rendered by many goroutines at once.
// [Env.Render] runs one. Templates change lists and mappings in place, so concurrent renders must not share them.
//
// A name is looked up in the template's own variables, then in [File.Vars], then in [Env.Globals]. A file that is
// imported or included with context sees the variables of the importer, the importer's Vars among them, in place of
// its own Vars.
//
// Go code appears in templates as a [Func] or an [Object]. Errors are [diag.Problem] values that name the file and
// line of the innermost template; only cancellation gives the context's error instead.
package jinja

import (
	"context"
	"time"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/saltext"
	"kmaster/internal/salt/value"
)

// File is a template, with what belongs to the place it was loaded from.
type File struct {
	Template *Template
	// Name is the loader's own name for the file, such as its path in the tree. Within a render, imports of the same
	// Name without context share one module.
	Name string
	// Vars holds variables such as tpldir. It may be nil, and is not changed.
	Vars *value.Dict
}

// Env is what a render can reach. Every field is optional.
type Env struct {
	// Globals are seen by every file of the render.
	Globals *value.Dict
	// Load finds the file that an import, include or extends tag in from names.
	// For a missing file its error must match fs.ErrNotExist.
	Load func(name string, from File) (File, error)
	// LoadYAML parses text for load_yaml and import_yaml. The result is copied, so it may come from a cache.
	// The lines of diag problems in its error are mapped back to the template.
	LoadYAML func(text string) (value.Value, error)
	// Filter takes the place of each use of a filter on v. It may run the filter, on any value, through apply.
	Filter func(name string, v value.Value, apply func(value.Value) value.Value) (value.Value, error)
}

// Args are the arguments of a call: Positional []value.Value, and Keywords *value.Dict, which may be nil.
// Args.Unpack binds them to Go variables:
//
//	key, fallback, delimiter := "", value.Value(""), ":"
//	err := args.Unpack("key", &key, "default?", &fallback, "delimiter?", &delimiter)
//
// Ranges, dict views and iterators arrive as lists. An undefined value arrives as it is, because Salt lets one pass
// as a default that is never used: a function may return it, but unpacking it into a Go type is an error, and
// value.Str, Truth or Equal on it ends the render. [Plain] rules it out beforehand.
type Args = py.Args

// Func is a Go function that templates can call. It is used as a pointer.
type Func struct {
	// Name goes before the function's errors, unless they are diag problems with a position, or a FuncError.
	Name string
	Call func(ctx context.Context, args Args) (value.Value, error)
	Cost Cost
}

// FuncError is an error that names the function which failed.
type FuncError struct {
	Name string
	Err  error
}

func (e *FuncError) Error() string { return e.Name + ": " + e.Err.Error() }
func (e *FuncError) Unwrap() error { return e.Err }

// TypeName implements value.Foreign.
func (*Func) TypeName() string { return "function" }

// Repr implements value.Foreign.
func (f *Func) Repr() string { return "<function " + f.Name + ">" }

// Object is a Go value with members, such as salt. Its dynamic type must be comparable: use a pointer.
type Object interface {
	value.Foreign
	// Member answers object.name and object['name']. A missing member is undefined.
	Member(name string) (v value.Value, found bool, err error)
	// Contains answers 'name' in object.
	Contains(name string) (bool, error)
}

// Plain returns a deep copy of v that holds only the kinds of package value, or an error if v holds
// something else, such as an undefined value or a macro.
func Plain(v value.Value) (plain value.Value, err error) {
	err = py.Try(func() { plain = py.Plain(v) })
	return plain, err
}

// Strftime formats a time as the filter of that name does.
func Strftime(at time.Time, layout string) (string, error) {
	return saltext.Strftime(at, layout)
}
