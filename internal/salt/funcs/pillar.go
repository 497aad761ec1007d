package funcs

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
)

func pillarFunctions() []Definition {
	environments := []string{"pillarenv=base", "saltenv=base"}
	overrides := append([]string{"pillar", "pillar_enc"}, environments...)
	definitions := []Definition{
		{Name: "pillar.get", Aliases: []string{"pillar.fetch"}, Summary: "Returns the pillar's value at a path.", Effect: Pure,
			New: Defaults(pillarGet{Default: "", Delimiter: ":"}), DependsOn: onKey},
		{Name: "pillar.item", Summary: "Returns a mapping of the pillar's values at some paths.", Effect: Pure,
			New: Defaults(pillarItem{defaultSelection}), Unsupported: environments},
		{Name: "pillar.items", Aliases: []string{"pillar.data"}, Summary: "Returns the whole pillar, or what pillar.item does.", Effect: Pure,
			New: Defaults(pillarItems{defaultSelection}), Unsupported: overrides},
		{Name: "pillar.raw", Summary: "Returns the pillar itself, or one of its top values.", Effect: Pure, New: Defaults(pillarRaw{})},
		{Name: "pillar.ls", Summary: "Lists the pillar's top keys.", Effect: Pure, New: Defaults(pillarList{}), Unsupported: overrides},
		{Name: "pillar.keys", Summary: "Lists the keys of the mapping at a path.", Effect: Pure, New: Defaults(pillarKeys{Delimiter: ":"})},
		{Name: "pillar.file_exists", Summary: "Tells a pillar file whether the pillar folder has a file.", Effect: Pure, New: Defaults(pillarFileExists{})},
		{Name: "pillar.filter_by", Summary: "Picks the row of a table that a pillar value matches.", Effect: Pure,
			New: Defaults(pillarFilterBy{rowChoice: defaultRowChoice}), Order: "lookup_dict pillar merge default base"},
	}
	for i := range definitions {
		definitions[i].IgnoresGrains = true
	}
	return definitions
}

type pillarGet struct {
	Key        value.Value `arg:"key,required"`
	Default    value.Value `arg:"default"`
	Merge      bool        `arg:"merge"`
	MergeLists bool        `arg:"merge_nested_lists"`
	Delimiter  string      `arg:"delimiter"`
	PillarEnv  string      `arg:"pillarenv"`
	SaltEnv    string      `arg:"saltenv"`
}

func (p *pillarGet) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	if err := onlyBase(p.PillarEnv, p.SaltEnv); err != nil {
		return nil, err
	}
	if !p.Merge {
		return lookupOr(env.Pillar, p.Key, p.Delimiter, p.Default), nil
	}
	meter := budget.From(ctx)
	found, ok := lookup(env.Pillar, p.Key, p.Delimiter)
	if !ok {
		return meter.Copy(p.Default), nil
	}
	_, lists := found.(*value.List)
	merged := value.NewDict(0, meter.Copy(p.Default))
	meter.Merge(merged, value.NewDict(0, found), p.MergeLists || lists)
	return merged.Get(0), nil
}

func onKey(p Partial, given arguments.Given) string { return p.Unknowns.In(given.Get("key", nil)) }

type pillarItem struct{ selection }

func (p *pillarItem) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	return p.from(budget.From(ctx), env.Pillar), nil
}

type pillarItems struct{ selection }

func (p *pillarItems) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	if len(p.Keys) > 0 {
		return p.from(budget.From(ctx), env.Pillar), nil
	}
	return budget.From(ctx).Copy(env.Pillar), nil
}

type pillarRaw struct {
	Key string `arg:"key"`
}

func (p *pillarRaw) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	if p.Key == "" {
		return env.Pillar, nil
	}
	return lookupOr(env.Pillar, p.Key, "", value.NewDict()), nil
}

type pillarList struct {
	Keys []value.Value `arg:"*"`
}

func (p *pillarList) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	if len(p.Keys) > 0 {
		return value.NewList(p.Keys...), nil // the keys of what pillar.item gives
	}
	return value.NewList(env.Pillar.Keys()...), nil
}

type pillarKeys struct {
	Key       string `arg:"key,required"`
	Delimiter string `arg:"delimiter"`
}

func (p *pillarKeys) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	dict, ok := lookupOr(env.Pillar, p.Key, p.Delimiter, nil).(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("there is no mapping at %q", p.Key)
	}
	return value.NewList(dict.Keys()...), nil
}

type pillarFilterBy struct {
	rowChoice
	Key value.Value `arg:"pillar,required"`
}

func (p *pillarFilterBy) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	return p.pick(budget.From(ctx), env.Pillar, p.Key)
}

type pillarFileExists struct {
	Path    string `arg:"path,required"`
	SaltEnv string `arg:"saltenv"`
}

func (p *pillarFileExists) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	if !env.OfPillar {
		return nil, errors.New("only the pillar's own files can ask that, as a node does not have them; put the answer into a pillar value")
	}
	if err := onlyBase(p.SaltEnv); err != nil {
		return nil, err
	}
	if path.IsAbs(p.Path) {
		return nil, fmt.Errorf("%.80q must be relative to the pillar folder", p.Path)
	}
	paths, err := env.Tree.Paths()
	return slices.Contains(paths, path.Clean(p.Path)), err
}
