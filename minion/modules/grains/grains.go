// Package grains has the states and functions that write a node's own grains. Those are kept in one file of the data
// folder, which is changed by file steps, and so has a dry run, drift and an undo like any other.
package grains

import (
	"context"
	"fmt"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// Definitions lists the grains states.
func Definitions() []state.Definition {
	define := func(name, summary string, create func() state.Function) state.Definition {
		return state.Definition{
			Name: "grains." + name, Summary: summary, New: create, Reach: state.Files,
			Traits: state.Traits{Subject: state.Other, NeverPruned: true, ReadsOnlyCredentials: true, SelfContained: true},
		}
	}
	usual := named{Delimiter: ":"}
	return []state.Definition{
		define("exists", "Fails unless the node has a grain.", func() state.Function { return &exists{usual} }),
		define("present", "Sets a grain.", func() state.Function { return &present{named: usual} }),
		define("absent", "Sets a grain to None, or removes it.", func() state.Function { return &absent{named: usual} }),
		define("list_present", "Adds values to a grain that is a list, and makes that if need be.", func() state.Function { return &listPresent{named: usual} }),
		define("list_absent", "Removes values from a grain that is a list.", func() state.Function { return &listAbsent{named: usual} }),
		define("append", "Adds a value to a grain that exists and is a list.", func() state.Function { return &appended{named: usual} }),
	}
}

type named struct {
	Name      string `arg:"name" doc:"The grain, or a path such as a:b within one."`
	Delimiter string `arg:"delimiter" doc:"What parts the steps of the path."`
}

// plan lets change work on the grain. That returns the comment and the changes, which count only if the grain then differs.
func (n named) plan(env *state.Env, change func(*grain) (string, report.Changes, error)) (state.Plan, error) {
	g, err := open(env, n.Name, n.Delimiter)
	if err != nil {
		return state.Plan{}, err
	}
	comment, changes, err := change(g)
	if err != nil {
		return state.Plan{}, err
	}
	if changed, err := g.save(); err != nil || !changed {
		return state.Plan{Comment: fmt.Sprintf("The grain %s is in the correct state", n.Name)}, err
	}
	return state.Plan{Comment: comment, Changes: changes}, nil
}

type exists struct{ named }

func (e *exists) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	return e.plan(env, func(g *grain) (string, report.Changes, error) {
		if _, found := g.get(); !found {
			return "", nil, state.Missing("the grain %s does not exist", e.Name)
		}
		return "", nil, nil
	})
}

type present struct {
	named
	Value value.Value `arg:"value,required" doc:"Any value without a line break or a secret."`
	Force bool        `arg:"force" doc:"Replace a list or a mapping, or put one in place of another value."`
}

func (p *present) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	return p.plan(env, func(g *grain) (string, report.Changes, error) {
		err := g.set(p.Value, p.Force)
		return "Set the grain " + p.Name, report.Changes{g.top(): plain(g.whole())}, err
	})
}

type absent struct {
	named
	Destructive bool `arg:"destructive" doc:"Remove the key too."`
	Force       bool `arg:"force" doc:"Also if the grain is a list or a mapping."`
}

func (a *absent) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	return a.plan(env, func(g *grain) (string, report.Changes, error) {
		switch _, found := g.get(); {
		case !found:
			return "", nil, nil
		case a.Destructive:
			return "Remove the grain " + a.Name, report.Changes{"deleted": a.Name}, g.remove(a.Force)
		}
		return "Set the grain " + a.Name + " to None", report.Changes{"grain": a.Name, "value": nil}, g.set(nil, a.Force)
	})
}

type listPresent struct {
	named
	Value value.Value `arg:"value,required" doc:"A value, or a list of them."`
}

func (l *listPresent) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	return l.plan(env, func(g *grain) (string, report.Changes, error) {
		err := g.add(itemsOf(l.Value), false)
		return "Add to the grain " + l.Name, report.Changes{"new": map[string]any{g.top(): plain(g.whole())}}, err
	})
}

type listAbsent struct {
	named
	Value value.Value `arg:"value,required" doc:"A value, or a list of them."`
}

func (l *listAbsent) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	return l.plan(env, func(g *grain) (string, report.Changes, error) {
		dropped, err := g.drop(itemsOf(l.Value))
		return "Remove from the grain " + l.Name, report.Changes{"deleted": plain(value.NewList(dropped...))}, err
	})
}

type appended struct {
	named
	Value   value.Value `arg:"value,required" doc:"A value, or a list of them."`
	Convert bool        `arg:"convert" doc:"Make a list of a grain that is none."`
}

func (a *appended) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	return a.plan(env, func(g *grain) (string, report.Changes, error) {
		if _, found := g.get(); !found {
			return "", nil, arguments.Invalid("name", "the grain %s does not exist; grains.list_present makes it", a.Name)
		}
		return "Add to the grain " + a.Name, report.Changes{"added": plain(a.Value)}, g.add(itemsOf(a.Value), a.Convert)
	})
}

func itemsOf(v value.Value) []value.Value {
	if items, isList := value.AsSequence(v); isList {
		return slices.Clone(items)
	}
	return []value.Value{v}
}
