package arguments

import (
	"fmt"
	"reflect"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// Given is the arguments of one call, which can be looked at by name before they are converted.
type Given struct {
	Positional []value.Value
	Keywords   *value.Dict

	signature *Signature
}

// Match checks the number and the names of a call's arguments, and refuses the unsupported ones.
// It looks at no other value, so it reads no secret. The result can be asked even if there is an error.
func (s *Signature) Match(positional []value.Value, keywords *value.Dict) (Given, error) {
	given := Given{positional, keywords, s}
	if extra := len(positional) - s.Positional; extra > 0 && s.args == nil {
		return given, fmt.Errorf("got %d more positional arguments than it takes", extra)
	}
	placed := min(len(positional), s.Positional)
	for key, v := range keywords.All() {
		name := value.Str(key)
		switch at, known := s.positions[name]; {
		case known && at < placed:
			return given, fmt.Errorf("got multiple values for argument '%s'", name)
		case known:
			if err := s.Parameters[at].refuse(v); err != nil {
				return given, err
			}
		case s.keywords == nil:
			return given, diag.Errorf(diag.Other, "", "got an unexpected keyword argument '%s'%s", name, suggest.DidYouMean(name, s.Names()))
		}
	}
	for at, v := range positional[:placed] {
		if err := s.Parameters[at].refuse(v); err != nil {
			return given, err
		}
	}
	return given, nil
}

func (p *Parameter) refuse(v value.Value) error {
	switch {
	case !p.Unsupported || v == nil:
		return nil
	case p.Accepts == "":
		return diag.Errorf(diag.UnsupportedArgument, p.Name, "the argument %s is not supported%s", p.Name, diag.Hint("leave it out"))
	case value.Str(v) == p.Accepts, p.Accepts == "False" && !value.Truth(v):
		return nil
	}
	return diag.Errorf(diag.UnsupportedArgument, p.Name, "the argument %s is not supported, other than as %s", p.Name, p.Accepts)
}

// Lookup returns the value of a parameter, and whether the call gives one.
func (g Given) Lookup(name string) (value.Value, bool) {
	if at, known := g.signature.positions[name]; known {
		return g.at(at)
	}
	return nil, false
}

// Get returns the value of a parameter, or else fallback.
func (g Given) Get(name string, fallback value.Value) value.Value {
	if v, given := g.Lookup(name); given {
		return v
	}
	return fallback
}

func (g Given) at(position int) (value.Value, bool) {
	if position < min(len(g.Positional), g.signature.Positional) {
		return g.Positional[position], true
	}
	p := &g.signature.Parameters[position]
	v, given := g.Keywords.LookupText(p.Name)
	for i := 0; !given && p.Used() && i < len(p.field.Aliases); i++ {
		v, given = g.Keywords.LookupText(p.field.Aliases[i])
	}
	return v, given
}

// Used returns the arguments that the function gets.
func (g Given) Used() (positional []value.Value, keywords *value.Dict) {
	for at, v := range g.Positional {
		if at >= g.signature.Positional || g.signature.Parameters[at].Used() {
			positional = append(positional, v)
		}
	}
	return positional, g.keywordsWithout(func(p *Parameter) bool { return !p.Used() })
}

func (g Given) keywordsWithout(unwanted func(*Parameter) bool) *value.Dict {
	kept := g.Keywords.Copy()
	for key := range g.Keywords.Inspect() {
		if at, known := g.signature.positions[value.Str(key)]; known && unwanted(&g.signature.Parameters[at]) {
			kept.Delete(key)
		}
	}
	return kept
}

// Fill sets the fields of the struct that target points to. A value.Value field gets its argument untouched.
func (g Given) Fill(target any) error {
	s, fields := g.signature, reflect.ValueOf(target).Elem()
	for at := range s.Parameters {
		p := &s.Parameters[at]
		if !p.Used() {
			continue
		}
		var err error
		switch v, given := g.at(at); {
		case s.likeState:
			err = p.fillLikeState(fields, v)
		case given:
			err = p.fill(fields, v)
		case p.field.Required:
			err = fmt.Errorf("missing argument '%s'", p.Name)
		}
		if err != nil {
			return err
		}
	}
	if s.args != nil {
		*s.args.in(fields).(*[]value.Value) = g.Positional[min(len(g.Positional), s.Positional):]
	}
	if s.keywords != nil {
		*s.keywords.in(fields).(**value.Dict) = g.keywordsWithout(func(*Parameter) bool { return true })
	}
	return nil
}

func (p *Parameter) fill(fields reflect.Value, v value.Value) error {
	target := p.field.in(fields)
	if anything, ok := target.(*value.Value); ok {
		*anything = v
		return nil
	}
	return jinja.Args{Positional: []value.Value{v}}.Unpack(p.unpackAs, target)
}

func (p *Parameter) fillLikeState(fields reflect.Value, v value.Value) error {
	var err error
	if v != nil {
		err = assign(fields.FieldByIndex(p.field.index), v)
	} else if p.field.Required {
		err = errRequired
	}
	if err != nil {
		return &Error{p.Name, err}
	}
	return nil
}

// in returns a pointer to the argument's field in a struct.
func (a *Argument) in(fields reflect.Value) any {
	return fields.FieldByIndex(a.index).Addr().Interface()
}
