package cli

import (
	"errors"
	"fmt"
	"slices"
)

// Code is an exit code. Scripts depend on the values.
type Code int

// The exit codes.
const (
	OK         Code = 0 // everything succeeded
	Failed     Code = 1 // a state failed, the tree or the call is invalid, no node matched, or no master answered
	Changes    Code = 2 // only with --exit-code: there are changes
	Incomplete Code = 3 // nothing failed, but a targeted node was unreachable or interrupted
	Unknown    Code = 4 // contact was lost after the job was submitted
)

// Worst returns the code to exit with when both a and b hold.
func Worst(a, b Code) Code {
	precedence := []Code{OK, Changes, Incomplete, Failed, Unknown}
	return precedence[max(slices.Index(precedence, a), slices.Index(precedence, b))]
}

// Exit returns an error that ends the program with code and prints nothing, for a command whose output has
// already said why. It is nil for OK.
func Exit(code Code) error {
	if code == OK {
		return nil
	}
	return &exitError{code: code}
}

// ExitWith returns an error that prints cause and ends the program with code.
func ExitWith(code Code, cause error) error {
	return &exitError{code: code, cause: cause}
}

// CodeOf returns the code that a command's error stands for.
func CodeOf(err error) Code {
	if err == nil {
		return OK
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	return Failed
}

type exitError struct {
	code  Code
	cause error
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }
