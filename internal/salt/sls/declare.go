package sls

import (
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// maxModules bounds the modules under one ID. Salt has fewer in all.
const maxModules = 1000

// declare adds a file's states to the high state, and reports whether all of them could be read.
func (c *compiler) declare(file *parsedFile) bool {
	if file.err != nil {
		c.problems = append(c.problems, diag.From(file.err)...)
		return false
	}
	if value.Truth(file.root.Value) && !file.root.IsMapping() {
		c.fail(place{file.unit, file.root.Line}, "an SLS must be a mapping of IDs to states, not %s", value.TypeName(file.root.Value))
		return false
	}
	before := len(c.problems)
	var conflicts diag.List
	for _, entry := range file.root.Children {
		switch entry.Key {
		case "include":
		case "exclude":
			c.readExcludes(file.unit, entry)
		case "extend":
			c.readExtensions(file.unit, entry)
		default:
			d := c.readDeclaration(file.unit, entry)
			if d == nil {
				continue
			}
			if other, taken := c.byID[d.id]; taken {
				conflicts = append(conflicts, d.problem("conflicting ID %q: it is also declared at %s, and IDs are global", d.id, other.pos()).Of(diag.ConflictingID, ""))
				continue
			}
			c.byID[d.id] = d
			file.declarations = append(file.declarations, d)
		}
	}
	c.declarations = append(c.declarations, file.declarations...)
	c.bySLS[file.name] = file.declarations
	complete := len(c.problems) == before
	c.problems = append(c.problems, conflicts...)
	return complete
}

func (c *compiler) readExtensions(u *unit, section codec.YAMLNode) {
	if !section.IsMapping() {
		c.fail(place{u, section.Line}, "extend must be a mapping of IDs to states")
		return
	}
	for _, entry := range section.Children {
		if d := c.readDeclaration(u, entry); d != nil && len(d.states) > 0 {
			u.extensions = append(u.extensions, d)
		}
	}
}

// readDeclaration returns nil for an ID that is invalid or that Salt keeps for itself.
func (c *compiler) readDeclaration(u *unit, entry codec.YAMLNode) *declaration {
	at := place{u, entry.Line}
	id, ok := entry.Key.(string)
	if !ok {
		c.fail(at, "the ID %q is read as %s, not as a string; quote it", value.Str(entry.Key), value.TypeName(entry.Key))
		return nil
	}
	if strings.HasPrefix(id, "__") {
		return nil
	}
	d := &declaration{place: at, id: id}
	if short, _ := entry.Value.(string); strings.Contains(short, ".") {
		module, function, _ := strings.Cut(short, ".")
		d.states = []*state{{place: at, owner: d, module: module, functions: []string{function}}}
		return d
	}
	if !entry.IsMapping() || len(entry.Children) > maxModules {
		c.fail(at, "the ID %q must hold states, such as file.managed: with a list of arguments, within the limit of %d", id, maxModules)
		return nil
	}
	// Salt numbers the long form, pkg: with - installed, before the dotted one.
	for _, dotted := range []bool{false, true} {
		for _, child := range entry.Children {
			if key := value.Str(child.Key); strings.Contains(key, ".") == dotted && !strings.HasPrefix(key, "__") {
				c.readState(d, key, child)
			}
		}
	}
	return d
}

func (c *compiler) readState(d *declaration, key string, list codec.YAMLNode) {
	s := &state{place: place{d.unit, list.Line}, owner: d, args: make([]arg, 0, len(list.Children)+1)}
	module, function, dotted := strings.Cut(key, ".")
	s.module = module
	switch other := d.state(module); {
	case list.Value == nil:
		c.fail(s.place, "%q in %q has a colon but no arguments; drop the colon, or write []", key, d.id)
		return
	case !list.IsList():
		c.fail(s.place, "the arguments of %q in %q must be a list, each starting with a dash", key, d.id)
		return
	case other != nil:
		c.fail(s.place, "the ID %q has another state of the module %q at %s; give each its own ID", d.id, module, other.pos())
		return
	}
	for _, item := range list.Children {
		if word, ok := item.Value.(string); ok {
			s.functions = append(s.functions, word)
		} else if item.IsMapping() && len(item.Children) > 0 {
			s.args = append(s.args, readArg(d.unit, item.Children))
		} else if value.Truth(item.Value) {
			s.warn(place{d.unit, item.Line}, "this %s is ignored; an argument has the form - key: value", value.TypeName(item.Value))
		}
	}
	if dotted {
		s.functions = append(s.functions, function)
	}
	d.states = append(d.states, s)
}

func readArg(u *unit, entries []codec.YAMLNode) arg {
	a := arg{place: place{u, entries[0].Line}, key: value.Str(entries[0].Key), value: entries[0].Value}
	for i := 1; i < len(entries); i++ {
		a.siblings = append(a.siblings, readArg(u, entries[i:i+1]))
	}
	return a
}

// number gives each state without an order the next one. Included files come first.
func number(units []*unit) {
	next := firstOrder
	for _, u := range units {
		for _, d := range u.declarations {
			for _, s := range d.states {
				if !slices.ContainsFunc(s.args, func(a arg) bool { return a.key == "order" }) {
					s.args = append(s.args, arg{place: s.place, key: "order", value: next})
					next++
				}
			}
		}
	}
}
