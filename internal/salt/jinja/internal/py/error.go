// Package py gives values the behaviour they have in Python: operators, iteration, attributes, methods and formatting.
//
// Like Python, it reports errors by unwinding: functions here and in the filter packages call [Raise], and the
// engine stops it with [Try]. No such panic leaves package jinja.
package py

import (
	"fmt"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
)

// Value is any value of a template.
type Value = value.Value

type raised struct{ err error }

// Raise ends the render with an error.
func Raise(format string, args ...any) { panic(Error(format, args...)) }

// RaiseLimit is Raise for a limit that the template has passed. The message must hold no value of the render.
func RaiseLimit(format string, args ...any) {
	panic(raised{diag.Errorf(diag.PastLimit, "", format, args...)})
}

// Error returns what Raise panics with, for places where the compiler must see the panic.
func Error(format string, args ...any) any { return raised{fmt.Errorf(format, args...)} }

// Check raises err, if it is not nil.
func Check(err error) {
	if err != nil {
		panic(raised{err})
	}
}

// Must returns v, or raises err.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// Try runs f and returns what it raised, or the limit it passed.
func Try(f func()) (err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case raised:
			err = caught.err
		case value.LimitError:
			err = diag.Errorf(diag.PastLimit, "", "%w", caught)
		default:
			panic(caught)
		}
	}()
	f()
	return nil
}
