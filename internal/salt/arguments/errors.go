package arguments

import (
	"fmt"

	"kmaster/internal/base/diag"
)

// Error is a fault in one argument, which the engine reports at that argument's line.
type Error struct {
	Name string
	Err  error
}

func (e *Error) Error() string { return e.Name + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Invalid returns an Error.
func Invalid(argument, format string, args ...any) error {
	return &Error{argument, fmt.Errorf(format, args...)}
}

// Unsupported is Invalid for an argument, or a value of one, that works only in Salt.
func Unsupported(argument, format string, args ...any) error {
	return &Error{argument, diag.Errorf(diag.UnsupportedArgument, argument, format, args...)}
}

// Errors is every fault that Decode found: those of the given arguments in their order, then the missing ones.
// It reads as the first, which is the one that a failed state reports.
type Errors []*Error

func (e Errors) Error() string { return e[0].Error() }

func (e Errors) Unwrap() []error {
	all := make([]error, len(e))
	for i, err := range e {
		all[i] = err
	}
	return all
}
