package funcs

import (
	"context"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

// Partial is the Env of a render that lacks some grains. An "input" is the name of a grain that is not known.
type Partial struct {
	*Env
	Unknowns *jinja.Unknowns
}

// partialEvaluator is a function that can give part of its answer without all of its inputs.
type partialEvaluator interface {
	evaluatePartly(ctx context.Context, p Partial) (value.Value, error)
}

// Dependence returns the input that decides the answer of a call, or "" if the function can run.
func (p Partial) Dependence(d *Definition, given arguments.Given) string {
	if d.DependsOn != nil {
		return d.DependsOn(p, given)
	}
	return p.inArguments(given)
}

// Evaluate runs a function for which Dependence has found no input.
func (p Partial) Evaluate(ctx context.Context, function Evaluator) (value.Value, error) {
	if partly, ok := function.(partialEvaluator); ok {
		return partly.evaluatePartly(ctx, p)
	}
	return function.Evaluate(ctx, p.Env)
}

// Decide matches a target against the node. If the result is not known, it names the grain to blame.
func (p Partial) Decide(expr *target.Expr) (matches bool, grain string, err error) {
	blame := func(fact string) string {
		if fact == target.FactPillar {
			return p.Unknowns.In(p.Pillar)
		}
		return p.grainAt(fact, ":")
	}
	text := strings.TrimPrefix(expr.String(), "L@")
	if text == p.ID() {
		return true, "", nil // a target that is made from the node's ID selects whichever node asks
	}
	if grain := p.Unknowns.Of(text); grain != "" {
		return false, grain, nil
	}
	node := target.Node{ID: p.ID(), Grains: p.Grains, Pillar: p.Pillar}
	matches, fact, err := expr.Decide(node, func(fact string) bool { return blame(fact) != "" })
	if fact != "" {
		grain = blame(fact)
	}
	return matches, grain, err
}

// grain returns the input that a grain depends on, or "" if it is known.
func (p Partial) grain(name string) string {
	if v, ok := p.Grains.Lookup(name); ok {
		return p.Unknowns.In(v)
	}
	return p.Unknowns.Missing(p.Grains, name)
}

// grainAt is grain for a path within the grains.
func (p Partial) grainAt(key value.Value, delimiter string) string {
	if name := p.Unknowns.In(key); name != "" {
		return name
	}
	if found, ok := lookup(p.Grains, key, delimiter); ok {
		return p.Unknowns.In(found)
	}
	if steps, ok := value.AsSequence(key); ok && len(steps) > 0 {
		key = steps[0]
	}
	head, _, _ := strings.Cut(value.Str(key), delimiter)
	return p.grain(head)
}

// inArguments is the default DependsOn.
func (p Partial) inArguments(given arguments.Given) string {
	positional, keywords := given.Used()
	return p.Unknowns.In(value.Tuple(positional), keywords)
}

// onNoInput is the DependsOn of a function that passes unknown values on, or sees to them itself.
func onNoInput(Partial, arguments.Given) string { return "" }

// mergesUnknowns is the DependsOn of a function that merges its first two arguments. It turns one of which nothing
// is known into a mapping of which nothing is known.
func mergesUnknowns(p Partial, given arguments.Given) string {
	for i, v := range given.Positional[:min(2, len(given.Positional))] {
		if input := p.Unknowns.Whole(v); input != "" {
			given.Positional[i] = p.Unknowns.Mapping(input)
		}
	}
	return ""
}
