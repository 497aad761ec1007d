package sls

import (
	"slices"
	"strings"

	"kmaster/internal/salt/value"
)

// verify reports the states that Salt refuses to compile.
func (c *compiler) verify() {
	for _, d := range c.declarations {
		for _, s := range d.states {
			c.verifyFunction(s)
			for _, a := range s.args {
				c.verifyArg(s, a)
			}
		}
	}
}

func (c *compiler) verifyFunction(s *state) {
	spaced := slices.IndexFunc(s.functions, func(word string) bool { return strings.Contains(strings.TrimSpace(word), " ") })
	switch {
	case spaced >= 0:
		c.fail(s.place, "%q in %q is neither a function nor an argument; is a colon missing?", s.functions[spaced], s.owner.id)
	case len(s.functions) > 1:
		c.fail(s.place, "%q has more than one function of the module %q: %q; does an argument lack its colon and space?",
			s.owner.id, s.module, s.functions)
	case len(s.functions) == 1:
	case s.module == "require" || s.module == "watch":
		s.warn(s.place, "this %s is ignored; make it an argument of a state, with a dash", s.module)
	default:
		c.fail(s.place, "%q names no function of the module %q", s.owner.id, s.module)
	}
}

func (c *compiler) verifyArg(s *state, a arg) {
	for _, sibling := range a.siblings {
		if rewritten(sibling.key) {
			s.warn(sibling.place, "this %s is ignored; give it a dash of its own", sibling.key)
		}
	}
	if !slices.Contains([]string{"names", "require", "watch", "prereq", "onchanges"}, a.key) {
		return
	}
	list, ok := a.value.(*value.List)
	if !ok {
		c.fail(a.place, "%s in %q must be a list", a.key, s.owner.id)
		return
	}
	if a.key == "names" {
		return
	}
	if a.siblings != nil {
		c.fail(a.siblings[0].place, "%q stands beside %s; give it a dash of its own", a.siblings[0].key, a.key)
	}
	for _, item := range list.Items {
		c.reference(a, item)
	}
}

// reference reads one entry of a requisite: `module: name`, or a bare name, for which module is empty.
func (c *compiler) reference(in arg, item value.Value) (module string, name value.Value, ok bool) {
	if _, bare := item.(string); bare {
		return "", item, true
	}
	dict, _ := item.(*value.Dict)
	if dict.Len() == 0 {
		c.fail(in.place, "an entry of %s must be `module: ID` or an ID, not %s", in.key, value.TypeName(item))
		return "", nil, false
	}
	key, name := dict.At(0)
	module = value.Str(key)
	if short, _, dotted := strings.Cut(module, "."); dotted {
		c.fail(in.place, "%s names the function %q; a requisite takes only the module, %q", in.key, module, short)
		return "", nil, false
	}
	if !value.Hashable(name) {
		c.fail(in.place, "in %s, %q must be followed by one ID or name, not a %s", in.key, module, value.TypeName(name))
		return "", nil, false
	}
	return module, name, true
}
