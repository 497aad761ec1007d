package sls

import (
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
)

// appends reports whether extending an argument adds to its list. Any other is replaced whole.
func appends(key string) bool {
	switch key {
	case "require", "require_any", "watch", "watch_any", "onchanges", "onchanges_any",
		"onfail", "onfail_any", "onfail_all", "onfail_stop", "prereq", "listen":
		return true
	}
	return false
}

func (c *compiler) extend(u *unit) {
	for _, extension := range u.extensions {
		target := c.byID[extension.id]
		if target == nil {
			s := c.findOne(extension.place, "extend", extension.states[0].module, extension.id)
			if s == nil {
				continue
			}
			target = s.owner
		}
		if c.excludes.sls[u.name] {
			continue
		}
		target.warnings = append(target.warnings, extension.warnings...)
		for _, added := range extension.states {
			s := target.state(added.module)
			if s == nil {
				added.owner = target
				target.states = append(target.states, added)
				for _, a := range added.args {
					c.index(added, a)
				}
				continue
			}
			if len(added.functions) > 0 {
				s.functions = added.functions
			}
			for _, a := range added.args {
				c.extendArg(s, a)
			}
		}
	}
}

func (c *compiler) extendArg(s *state, added arg) {
	items, isList := added.value.(*value.List)
	if !c.spend(added.place, 1+len(s.args)/16) {
		return
	}
	added.owned = false
	found := false
	for i := range s.args {
		a := &s.args[i]
		found = found || a.key == added.key
		_, hasList := a.value.(*value.List)
		switch {
		case a.key == added.key && appends(a.key) && isList && hasList:
			if c.spend(added.place, len(items.Items)) {
				a.appendItems(items.Items)
				s.sensitive = s.sensitive || added.unit.source.Sensitive
			}
		case a.key == added.key, a.key == "names" && added.key == "name":
			*a = added
		}
	}
	if !found {
		s.args = append(s.args, added)
	}
	c.index(s, added)
}

type argumentKey struct {
	module string
	value  value.Value
}

func (c *compiler) index(s *state, a arg) {
	if c.byArgument == nil || a.siblings != nil || !value.Hashable(a.value) {
		return
	}
	key := argumentKey{s.module, a.value}
	if known := c.byArgument[key]; len(known) == 0 || known[len(known)-1] != s {
		c.byArgument[key] = append(known, s)
	}
}

// find returns up to limit states that a reference such as `file: x` means: the one with that ID, or else
// those in which any argument has that value.
func (c *compiler) find(module string, name value.Value, limit int) []*state {
	if id, ok := name.(string); ok && c.byID[id] != nil {
		if s := c.byID[id].state(module); s != nil {
			return []*state{s}
		}
	}
	if c.byArgument == nil {
		c.byArgument = map[argumentKey][]*state{}
		for _, d := range c.declarations {
			for _, s := range d.states {
				for _, a := range s.args {
					c.index(s, a)
				}
			}
		}
	}
	var found []*state
	for _, s := range c.byArgument[argumentKey{module, name}] {
		// An extension may have replaced the argument since, or indexed the state again.
		current := slices.ContainsFunc(s.args, func(a arg) bool { return a.value == name })
		if current && (len(found) == 0 || found[0] != s) {
			found = append(found, s)
			if len(found) == limit {
				break
			}
		}
	}
	return found
}

func (c *compiler) findOne(at place, what, module string, name value.Value) *state {
	found := c.find(module, name, 2)
	text := value.Str(name)
	switch {
	case len(found) == 1:
		return found[0]
	case len(found) > 1:
		c.fail(at, "%s is ambiguous: %q is in the states at %s and %s; use an ID", what, text, found[0].pos(), found[1].pos())
	default:
		hint := "is an include missing?"
		if fnmatch.IsPattern(text) {
			hint = "it does not take globs"
		}
		c.fail(at, "%w", diag.Errorf(diag.MissingRequisite, text, "%s finds no %q state with the ID or name %q; %s", what, module, text, hint))
	}
	return nil
}

// excludes are the IDs and the SLS names or globs that are left out at the end.
type excludes struct{ ids, sls map[string]bool }

func (c *compiler) readExcludes(u *unit, list codec.YAMLNode) {
	if !list.IsList() {
		c.fail(place{u, list.Line}, "exclude must be a list")
		return
	}
	if c.excludes.ids == nil {
		c.excludes = excludes{map[string]bool{}, map[string]bool{}}
	}
	for _, item := range list.Children {
		if len(item.Children) == 1 && item.IsMapping() {
			item = item.Children[0]
		}
		switch name, ok := item.Value.(string); {
		case ok && item.Key == "id":
			c.excludes.ids[name] = true
		case ok && (item.Key == "sls" || item.Key == nil):
			c.excludes.sls[name] = true
		default:
			c.fail(place{u, item.Line}, "an entry of exclude must be `id: ID` or `sls: NAME`")
		}
	}
}

// kept returns the declarations that no exclude names.
func (c *compiler) kept() []*declaration {
	gone := map[string]bool{}
	for pattern := range c.excludes.sls {
		gone[pattern] = true
		if fnmatch.IsPattern(pattern) {
			for name := range c.bySLS {
				gone[name] = gone[name] || fnmatch.Match(pattern, name)
			}
		}
	}
	return slices.DeleteFunc(c.declarations, func(d *declaration) bool { return gone[d.unit.name] || c.excludes.ids[d.id] })
}
