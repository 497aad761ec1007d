package funcs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
)

func grainsFunctions() []Definition {
	get := Definition{
		Name: "grains.get", Summary: "Returns the grain at a path.", Effect: Pure, New: Defaults(grainsGet{Default: "", Delimiter: ":"}),
		NoEffect: map[string]string{"ordered": "Mappings always keep their order."}, DependsOn: onGrainAtKey,
	}
	fetch := get
	fetch.Name, get.InMine = "grains.fetch", true
	unsanitized := []string{"sanitize=False"}
	return []Definition{
		get,
		fetch,
		{Name: "grains.item", Summary: "Returns a mapping of the grains at some paths.", Effect: Pure, InMine: true,
			New: Defaults(grainsItem{defaultSelection}), Unsupported: unsanitized, DependsOn: onEachGrain},
		{Name: "grains.items", Summary: "Returns all the grains.", Effect: Pure, InMine: true, New: Defaults(grainsItems{}), Unsupported: unsanitized},
		{Name: "grains.ls", Summary: "Lists the names of the grains.", Effect: Pure, New: Defaults(grainsList{})},
		{Name: "grains.has_value", Summary: "Tells whether there is a grain at a path.", Effect: Pure, New: Defaults(grainsHasValue{}),
			DependsOn: onGrainAtKey},
		{Name: "grains.equals", Summary: "Compares the text of a grain with a value.", Effect: Pure, New: Defaults(grainsEquals{}),
			DependsOn: onGrainAndValue},
		{Name: "grains.filter_by", Summary: "Picks the row of a table that a grain matches.", Effect: Pure,
			New:   Defaults(grainsFilterBy{Key: "os_family", rowChoice: defaultRowChoice}),
			Order: "lookup_dict grain merge default base", DependsOn: onNoInput},
	}
}

type grainsGet struct {
	Key       value.Value `arg:"key,required"`
	Default   value.Value `arg:"default"`
	Delimiter string      `arg:"delimiter"`
}

func (g *grainsGet) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	return lookupOr(env.Grains, g.Key, g.Delimiter, g.Default), nil
}

func (g *grainsGet) FromGrains(grains *value.Dict) value.Value {
	return lookupOr(grains, g.Key, cmp.Or(g.Delimiter, ":"), g.Default)
}

func onGrainAtKey(p Partial, given arguments.Given) string {
	return p.grainAt(given.Get("key", nil), value.Str(given.Get("delimiter", ":")))
}

type grainsItem struct{ selection }

func (g *grainsItem) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	return g.from(budget.From(ctx), env.Grains), nil
}

func (g *grainsItem) FromGrains(grains *value.Dict) value.Value {
	items := value.NewDict()
	for _, key := range g.Keys {
		name := value.Str(key)
		items.Set(name, lookupOr(grains, name, cmp.Or(g.Delimiter, ":"), g.Default))
	}
	return items
}

func onEachGrain(p Partial, given arguments.Given) string {
	for _, key := range given.Positional {
		if input := p.grainAt(key, ":"); input != "" {
			return input
		}
	}
	return p.inArguments(given)
}

type grainsItems struct{}

func (*grainsItems) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	return budget.From(ctx).Copy(env.Grains), nil
}

func (*grainsItems) FromGrains(grains *value.Dict) value.Value { return grains }

type grainsList struct{}

func (*grainsList) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	keys := env.Grains.Keys()
	slices.SortFunc(keys, func(a, b value.Value) int { return strings.Compare(value.Str(a), value.Str(b)) })
	return value.NewList(keys...), nil
}

type grainsHasValue struct {
	Key string `arg:"key,required"`
}

func (g *grainsHasValue) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	_, found := lookup(env.Grains, g.Key, ":")
	return found, nil
}

type grainsEquals struct {
	Key   value.Value `arg:"key,required"`
	Value value.Value `arg:"value,required"`
}

func (g *grainsEquals) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	return value.Str(g.Value) == value.Str(lookupOr(env.Grains, g.Key, ":", "")), nil
}

func onGrainAndValue(p Partial, given arguments.Given) string {
	if input := onGrainAtKey(p, given); input != "" {
		return input
	}
	return p.inArguments(given)
}

type grainsFilterBy struct {
	rowChoice
	Key value.Value `arg:"grain"`
}

func (g *grainsFilterBy) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	return g.pick(budget.From(ctx), env.Grains, g.Key)
}

// evaluatePartly gives what all rows of the table have in common, if the grain that picks one is not known.
func (g *grainsFilterBy) evaluatePartly(ctx context.Context, p Partial) (value.Value, error) {
	if input := p.Unknowns.Whole(g.Merge); input != "" {
		g.Merge = p.Unknowns.Mapping(input)
	}
	input := p.grainAt(g.Key, ":")
	if input == "" {
		input = p.Unknowns.In(g.Default, g.Base, value.Tuple(g.Table.Keys()))
	}
	if input == "" {
		return g.Evaluate(ctx, p.Env)
	}
	var rows []value.Value
	for _, row := range append(g.Table.Keys(), g.Default) {
		// With no grains to match, the default picks the row.
		only := value.DeepCopy(value.NewDict(g.Base, rowOf(g.Table, g.Base), row, rowOf(g.Table, row))).(*value.Dict)
		choice := rowChoice{Table: only, Merge: g.Merge, Default: row, Base: g.Base}
		picked, err := choice.pick(budget.From(ctx), value.NewDict(), "none")
		if err != nil {
			return nil, err
		}
		rows = append(rows, picked)
	}
	return p.Unknowns.Choose(input, rows), nil
}
