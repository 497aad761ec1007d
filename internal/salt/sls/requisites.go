package sls

import (
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
)

// rewritten reports whether an argument becomes arguments of other states at compile time.
func rewritten(key string) bool {
	switch key {
	case "require_in", "watch_in", "onchanges_in", "onfail_in", "prereq_in", "use", "use_in":
		return true
	}
	return false
}

// inheritable reports whether use copies an argument.
func inheritable(a arg) bool {
	switch a.key {
	case "name", "names", "require", "watch", "onchanges", "onfail", "onfail_stop", "prereq":
		return false
	}
	return a.siblings == nil && !rewritten(a.key)
}

type addition struct {
	to  *state
	arg arg
}

// rewriter gathers every addition before any is made, which is why use does not chain.
type rewriter struct {
	*compiler
	additions []addition
	byName    map[string]*state // nil until it is needed
}

func (c *compiler) rewriteRequisites() {
	w := rewriter{compiler: c}
	for _, d := range c.declarations {
		for _, s := range d.states {
			for _, a := range s.args {
				if rewritten(a.key) {
					w.rewrite(s, a)
				}
			}
		}
	}
	for _, add := range w.additions {
		c.extendArg(add.to, add.arg)
	}
}

func (w *rewriter) rewrite(s *state, a arg) {
	done := map[*state]bool{}
	for _, item := range entries(s, a) {
		if w.work > maxWork {
			return
		}
		for _, target := range w.targets(s, a, item) {
			if !w.spend(a.place, 1) || done[target] {
				continue
			}
			done[target] = true
			switch {
			case a.key == "use":
				w.inherit(s, target)
			case a.key == "use_in":
				w.inherit(target, s)
			case !w.excludes.sls[s.owner.unit.name]:
				back := value.NewList(value.NewDict(s.module, s.owner.id))
				w.additions = append(w.additions, addition{target, arg{place: a.place, key: strings.TrimSuffix(a.key, "_in"), value: back}})
			}
		}
	}
}

// entries returns the references of a requisite, which may also be written as one mapping.
func entries(s *state, a arg) []value.Value {
	var items []value.Value
	switch v := a.value.(type) {
	case *value.List:
		items = slices.DeleteFunc(slices.Clone(v.Items), func(item value.Value) bool { return !value.Truth(item) })
	case *value.Dict:
		for module, name := range v.All() {
			items = append(items, value.NewDict(module, name))
		}
	case nil:
	default:
		s.warn(a.place, "this %s is ignored, as it is not a list", a.key)
	}
	return items
}

func (w *rewriter) targets(s *state, a arg, item value.Value) (found []*state) {
	module, name, ok := w.reference(a, item)
	switch {
	case !ok:
		return nil
	case module == "":
		if target := w.bare(name.(string)); target != nil {
			return []*state{target}
		}
	case module == "sls":
		for _, d := range w.bySLS[value.Str(name)] {
			found = append(found, d.states...)
		}
	case strings.HasPrefix(a.key, "use"):
		found = w.find(module, name, MaxStates)
	default:
		if target := w.findOne(a.place, a.key, module, name); target != nil {
			return []*state{target}
		}
		return nil
	}
	if found == nil {
		text := value.Str(name)
		s.warn(a.place, "%w", diag.Errorf(diag.MissingRequisite, text, "%s is ignored for %q, which matches no state", a.key, text))
	}
	return found
}

// bare returns the first state under an ID, or else the first with that name.
func (w *rewriter) bare(name string) *state {
	if d := w.byID[name]; d != nil && len(d.states) > 0 {
		return d.states[0]
	}
	if w.byName == nil {
		w.byName = map[string]*state{}
		for _, d := range slices.Backward(w.declarations) {
			for _, s := range slices.Backward(d.states) {
				for a := range s.allArgs {
					if text, ok := a.value.(string); ok && a.key == "name" {
						w.byName[text] = s
					}
				}
			}
		}
	}
	return w.byName[name]
}

func (w *rewriter) inherit(to, from *state) {
	if !w.spend(to.place, len(to.args)+len(from.args)) {
		return
	}
	own := map[string]bool{}
	for _, a := range to.args {
		own[a.key] = own[a.key] || a.siblings == nil
	}
	for _, a := range from.args {
		if inheritable(a) && !own[a.key] {
			if list, ok := a.value.(*value.List); ok && a.owned {
				a.value = value.NewList(slices.Clip(list.Items)...) // its owner may still append to it
			}
			w.additions = append(w.additions, addition{to, a})
		}
	}
}
