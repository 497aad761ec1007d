package diag

import (
	"errors"
	"fmt"
)

// Kind sorts a problem for a program, so that none depends on the wording of a message. It is never stored or sent.
type Kind uint8

// The kinds. Most problems are Other. A comment names the subject, where the kind has one.
const (
	Other           Kind = iota
	Unparsable           // YAML or JSON; for JSON, the parser's own words
	BadArgument          // the argument of a state, for a cause that has no kind of its own
	Unanswered           // a call that only a node can answer
	BadSecret            // an encrypted value that is damaged or misplaced
	UntrustedSecret      // the pillar key of one that a node would get on its own word
	ConflictingID
	Cycle
	Undefined     // a template's variable, or a mapping's key
	MissingMember // an attribute that another value lacks: the value's type, a space and the name
	PastLimit     // a bound on size, depth or time; the message holds no value of the node
	UnknownArgument
	MissingSource
	MissingSLS             // its name
	MissingRequisite       // the IDs or names that match nothing, one on each line
	UnsupportedState       // the state function
	UnsupportedArgument    // the argument
	UnsupportedFunction    // the template function, filter or test
	UnsupportedRenderer    // the renderer or template engine
	UnsupportedEnvironment // its name
	EventText              // a text of an event that would be more than data
)

// Class is a kind and what it is about. Masking a message leaves its subject alone, which may thus hold a secret.
type Class struct {
	Kind    Kind
	Subject string
}

// Of returns the problem with a class.
func (p Problem) Of(kind Kind, subject string) Problem {
	p.Class = Class{kind, subject}
	return p
}

// Errorf is fmt.Errorf for an error with a class and no position yet. The class and the hint last through wrapping.
func Errorf(kind Kind, subject, format string, args ...any) error {
	return &classedError{fmt.Errorf(format, args...), Class{kind, subject}, hintIn(args...)}
}

// OtherEnvironment is the refusal of a Salt environment other than base.
func OtherEnvironment(name string) error {
	return Errorf(UnsupportedEnvironment, name, "the environment %q is not supported; there is only base", name)
}

// ClassOf returns the first class in err's chain, or the zero Class.
func ClassOf(err error) Class {
	if found, ok := errors.AsType[classed](err); ok {
		return found.class()
	}
	return Class{}
}

type classed interface {
	error
	class() Class
	hint() Hint
}

type classedError struct {
	error
	of     Class
	advice Hint
}

func (e *classedError) Unwrap() error { return e.error }
func (e *classedError) class() Class  { return e.of }
func (e *classedError) hint() Hint    { return e.advice }

func (p Problem) class() Class { return p.Class }
func (p Problem) hint() Hint   { return p.Hint }

func (l List) class() Class {
	if len(l) == 0 {
		return Class{}
	}
	return l[0].Class
}

// hint is that of the last problem, whose message ends the list's text.
func (l List) hint() Hint {
	if len(l) == 0 {
		return ""
	}
	return l[len(l)-1].Hint
}
