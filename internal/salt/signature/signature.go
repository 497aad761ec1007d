// Package signature declares the arguments of the salt[...] functions, and checks each call against them.
// Every argument that Salt has is taken, refused by name, or known to have no effect.
package signature

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// Signature is the arguments of one function.
type Signature struct {
	// Positional has the arguments that may be given without a name, in Salt's order. Keywords has the others.
	Positional, Keywords []string
	// AnyPositional and AnyKeywords are Python's *args, and a **kwargs that the function checks or uses whole.
	AnyPositional, AnyKeywords bool
	// Unsupported has the arguments that fail a call, unless they are None or have the value given here.
	Unsupported map[string]string
	// NoEffect has the arguments that cannot affect the answer, each with the reason.
	NoEffect map[string]string
}

// Of returns the signature of a function, or nil if there is no such function.
func Of(function string) *Signature { return table()[function] }

// Functions returns the sorted names of all functions.
func Functions() []string { return slices.Sorted(maps.Keys(table())) }

// Arguments returns the names of all arguments.
func (s *Signature) Arguments() []string { return slices.Concat(s.Positional, s.Keywords) }

// Heeds reports whether the function itself gets an argument that it has.
func (s *Signature) Heeds(name string) bool {
	_, unsupported := s.Unsupported[name]
	return !unsupported && s.NoEffect[name] == ""
}

// Bind checks a call, and returns the arguments that the function heeds. Those after one that it does not heed are
// handed over by name.
func (s *Signature) Bind(args jinja.Args) (jinja.Args, error) {
	kept := len(args.Positional)
	if !s.AnyPositional {
		kept = 0
		for kept < min(len(args.Positional), len(s.Positional)) && s.Heeds(s.Positional[kept]) {
			kept++
		}
	}
	if kept == len(args.Positional) && args.Keywords.Len() == 0 {
		return args, nil
	}
	keywords, err := s.byName(args, kept)
	return jinja.Args{Positional: args.Positional[:kept], Keywords: keywords}, err
}

// Named is Bind for a function that takes all of its arguments by name.
func (s *Signature) Named(args jinja.Args) (*value.Dict, error) { return s.byName(args, 0) }

// byName returns the heeded arguments, apart from the first few positional ones.
func (s *Signature) byName(args jinja.Args, skip int) (*value.Dict, error) {
	if extra := len(args.Positional) - max(skip, len(s.Positional)); extra > 0 {
		return nil, fmt.Errorf("got %d more positional arguments than it takes", extra)
	}
	all := args.Keywords.Copy()
	for i := skip; i < len(args.Positional); i++ {
		if all.Has(s.Positional[i]) {
			return nil, fmt.Errorf("got multiple values for argument '%s'", s.Positional[i])
		}
		all.Set(s.Positional[i], args.Positional[i])
	}
	for _, key := range all.Keys() {
		name := value.Str(key)
		if accepted, unsupported := s.Unsupported[name]; unsupported {
			if v := all.Get(key); v != nil && (accepted == "" || value.Str(v) != accepted) {
				return nil, refusal(name, accepted)
			}
		}
		switch {
		case !s.Heeds(name):
			all.Delete(key)
		case !s.AnyKeywords && !slices.Contains(s.Positional, name) && !slices.Contains(s.Keywords, name):
			return nil, fmt.Errorf("got an unexpected keyword argument '%s'%s", name, suggest.Hint(name, s.Arguments()))
		}
	}
	return all, nil
}

func refusal(name, accepted string) error {
	if accepted == "" {
		return diag.Errorf(diag.UnsupportedArgument, name, "the argument %s is not supported; leave it out", name)
	}
	return diag.Errorf(diag.UnsupportedArgument, name, "the argument %s is not supported, other than as %s", name, accepted)
}

// takes reads a list of parameters. As in Python, those after * or *args need a name, and ** admits any other name.
// One that is written !name is unsupported, and !name=VALUE is so with any other value.
func takes(parameters string) *Signature {
	s := &Signature{Unsupported: map[string]string{}, NoEffect: map[string]string{}}
	list := &s.Positional
	for word := range strings.FieldsSeq(parameters) {
		switch word {
		case "*", "*args":
			list, s.AnyPositional = &s.Keywords, word == "*args"
		case "**":
			s.AnyKeywords = true
		default:
			word, unsupported := strings.CutPrefix(word, "!")
			name, accepted, _ := strings.Cut(word, "=")
			*list = append(*list, name)
			if unsupported {
				s.Unsupported[name] = accepted
			}
		}
	}
	return s
}

// idle records why some of the arguments have no effect.
func (s *Signature) idle(reason string, names ...string) *Signature {
	for _, name := range names {
		s.NoEffect[name] = reason
	}
	return s
}
