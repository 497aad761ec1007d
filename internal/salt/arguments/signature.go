package arguments

import (
	"maps"
	"slices"
	"strings"
)

// In an arg tag, these stand for Python's *args and **kwargs.
const (
	restPositional = "*"  // on a []value.Value
	restKeywords   = "**" // on a *value.Dict
)

// Rules is what the struct of a function's arguments cannot say about its calls.
type Rules struct {
	// Order names the arguments in Salt's order, with a * before those that need a name. By default they are the
	// struct's fields, then Unsupported, then NoEffect. A call cannot set a field that Order leaves out, and any other
	// argument that it leaves out needs a name.
	Order string
	// Unsupported lists arguments that fail a call unless they are None. An entry such as "binary=False" accepts that value too.
	Unsupported []string
	// NoEffect gives, for each argument that cannot affect the answer, the reason why.
	NoEffect map[string]string
	// LikeState converts values as Decode does. Otherwise they must have the field's type, as for a method in a template.
	LikeState bool
}

// Signature is the arguments that a call of one function may have.
type Signature struct {
	Parameters []Parameter
	// Positional is how many of the first Parameters may be given without a name.
	Positional int

	positions      map[string]int // in Parameters, by name and by alias
	args, keywords *Argument      // the fields for *args and **kwargs, if there are any
	likeState      bool
}

// Parameter is one named argument of a signature. It is used, unsupported, or without effect.
type Parameter struct {
	Name        string
	Unsupported bool
	Accepts     string // the one value, besides None, that an unsupported argument may have
	NoEffect    string // the reason

	field    *Argument // nil unless it is used
	unpackAs any       // its name for jinja.Args.Unpack, boxed once
}

// Used reports whether the function gets the argument.
func (p *Parameter) Used() bool { return p.field != nil }

// NewSignature returns the signature of a function whose arguments are the struct that target points to.
// It panics if the rules name an argument that is neither a field, unsupported nor without effect.
func NewSignature(target any, rules Rules) *Signature {
	s := &Signature{Positional: -1, positions: map[string]int{}, likeState: rules.LikeState}
	known, order := map[string]Parameter{}, []string(nil)
	fields := Of(target)
	for i := range fields {
		field := &fields[i]
		switch field.Name {
		case restKeywords:
			s.keywords = field
			continue
		case restPositional:
			s.args = field
		}
		unpackAs := field.Name
		if !field.Required {
			unpackAs += "?"
		}
		known[field.Name], order = Parameter{Name: field.Name, field: field, unpackAs: unpackAs}, append(order, field.Name)
	}
	for _, entry := range rules.Unsupported {
		name, accepts, _ := strings.Cut(entry, "=")
		known[name], order = Parameter{Name: name, Unsupported: true, Accepts: accepts}, append(order, name)
	}
	for _, name := range slices.Sorted(maps.Keys(rules.NoEffect)) {
		known[name], order = Parameter{Name: name, NoEffect: rules.NoEffect[name]}, append(order, name)
	}
	listed := order
	if rules.Order != "" {
		listed = strings.Fields(rules.Order)
	}
	for _, name := range listed {
		if name == restPositional {
			s.Positional = len(s.Parameters)
		} else if p, ok := known[name]; ok {
			s.add(p)
		} else {
			panic("arguments: nothing says what becomes of the argument " + name)
		}
	}
	if s.Positional < 0 {
		s.Positional = len(s.Parameters)
	}
	for _, name := range order {
		if p := known[name]; !p.Used() && !slices.Contains(listed, name) {
			s.add(p)
		}
	}
	return s
}

func (s *Signature) add(p Parameter) {
	s.positions[p.Name] = len(s.Parameters)
	if p.Used() {
		for _, alias := range p.field.Aliases {
			s.positions[alias] = len(s.Parameters)
		}
	}
	s.Parameters = append(s.Parameters, p)
}

// AnyPositional reports whether the function has Python's *args.
func (s *Signature) AnyPositional() bool { return s.args != nil }

// AnyKeywords reports whether the function has Python's **kwargs.
func (s *Signature) AnyKeywords() bool { return s.keywords != nil }

// Names returns the names of the parameters.
func (s *Signature) Names() []string {
	names := make([]string, len(s.Parameters))
	for i, p := range s.Parameters {
		names[i] = p.Name
	}
	return names
}
