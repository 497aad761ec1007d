package diag

import (
	"errors"
	"strings"
)

// Hint is advice that ends a message, such as `did you mean "mode"?`. Pass it to At or Errorf for a final %s.
// The problem then also holds it apart, so that lint can show it as the fix. It is never stored or sent.
type Hint string

// String returns the hint as it follows a message, or nothing for an empty one.
func (h Hint) String() string {
	if h == "" {
		return ""
	}
	return "; " + string(h)
}

// Split returns the message without its hint, and the hint. If the message has been changed so that it does not end
// in the hint, it is returned whole: what was masked in the message never comes out through the hint.
func (p Problem) Split() (cause string, hint Hint) {
	if cause, found := strings.CutSuffix(p.Message, p.Hint.String()); found {
		return cause, p.Hint
	}
	return p.Message, ""
}

// Masked returns the problem with mask applied to its message and its hint.
func (p Problem) Masked(mask func(string) string) Problem {
	p.Message = mask(p.Message)
	if p.Hint != "" {
		p.Hint = Hint(mask(string(p.Hint)))
	}
	return p
}

// hintIn returns the last hint among a format's arguments, be it given itself or held by an error.
func hintIn(args ...any) Hint {
	var last Hint
	for _, arg := range args {
		switch arg := arg.(type) {
		case Hint:
			last = arg
		case error:
			if found, ok := errors.AsType[classed](arg); ok {
				last = found.hint()
			}
		}
	}
	return last
}
