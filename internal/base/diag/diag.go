// Package diag holds problems that are tied to a place in a user's file.
package diag

import (
	"errors"
	"fmt"
	"strings"
)

// Pos is a place in a file. Line counts from 1; 0 means the file as a whole.
type Pos struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Problem is an error or a warning. Its position may be empty.
type Problem struct {
	Pos
	Message string `json:"message"` // the whole text, its hint included
	Hint    Hint   `json:"-"`
	Class   Class  `json:"-"`
	// PrivateFrom is the line of Message from which on it may quote a file that is not world-readable; 0 if it does not.
	PrivateFrom int `json:"-"`
}

// At returns a problem at pos. It has the class of an error that format wraps with %w, and the hint of an argument.
func At(pos Pos, format string, args ...any) Problem {
	err := fmt.Errorf(format, args...)
	return Problem{Pos: pos, Message: err.Error(), Hint: hintIn(args...), Class: ClassOf(err)}
}

func (p Problem) Error() string {
	if p.File == "" {
		return p.Message
	}
	return p.Pos.String() + ": " + p.Message
}

// String hides the method promoted from Pos, which would drop the message.
func (p Problem) String() string { return p.Error() }

// List is several problems, reported at once.
type List []Problem

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, problem := range l {
		lines[i] = problem.Error()
	}
	return strings.Join(lines, "\n")
}

// Err returns the list as an error, or nil if it is empty.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	return l
}

// From returns the problems that err holds. Any other error becomes one problem without a position.
func From(err error) List {
	if err == nil {
		return nil
	}
	if list, ok := errors.AsType[List](err); ok {
		return list
	}
	if problem, ok := errors.AsType[Problem](err); ok {
		return List{problem}
	}
	return List{{Message: err.Error(), Hint: hintIn(err), Class: ClassOf(err)}}
}
