package pymodule

import (
	"fmt"
	"slices"
)

// Signature is the parameters of a def.
type Signature struct {
	Parameters             []Parameter
	Positional             int  // how many of the first Parameters may be given without a name
	MoreArgs, MoreKeywords bool // it has *args, or **kwargs
}

// Parameter is one named parameter.
type Parameter struct {
	Name     string
	Required bool
}

// readSignature reads the tokens after a def's opening bracket. It returns nil if they are not plain.
func readSignature(tokens []token) *Signature {
	s, byNameOnly := &Signature{}, false
	for _, part := range commaSeparated(tokens) {
		switch {
		case part.at(0).is("*") && part.at(1).is("*"):
			s.MoreKeywords = true
		case part.at(0).is("*"):
			byNameOnly, s.MoreArgs = true, len(part.tokens) > 1
		case part.at(0).isName():
			hasDefault := slices.ContainsFunc(part.tokens, func(t token) bool { return t.is("=") })
			s.Parameters = append(s.Parameters, Parameter{part.at(0).text, !hasDefault})
			if !byNameOnly {
				s.Positional++
			}
		default:
			return nil
		}
	}
	return s
}

// Takes reports whether a call may give an argument by this name.
func (s *Signature) Takes(name string) bool { return s.MoreKeywords || s.position(name) >= 0 }

func (s *Signature) position(name string) int {
	return slices.IndexFunc(s.Parameters, func(p Parameter) bool { return p.Name == name })
}

// Check returns the fault that Python would find in a call with so many positional arguments, and these keywords.
func (s *Signature) Check(positional int, keywords []string) error {
	if positional > s.Positional && !s.MoreArgs {
		return fmt.Errorf("it takes at most %d positional arguments, and is given %d", s.Positional, positional)
	}
	positional = min(positional, s.Positional)
	for _, name := range keywords {
		if !s.Takes(name) {
			return fmt.Errorf("it has no argument %s", name)
		}
		if at := s.position(name); at >= 0 && at < positional {
			return fmt.Errorf("it is given the argument %s twice", name)
		}
	}
	for _, p := range s.Parameters[positional:] {
		if p.Required && !slices.Contains(keywords, p.Name) {
			return fmt.Errorf("it needs the argument %s", p.Name)
		}
	}
	return nil
}
