package funcs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
)

func defaultsFunctions() []Definition {
	return []Definition{
		{Name: "defaults.get", Summary: "Returns a value from a formula's defaults.yaml or defaults.json.", Effect: Pure,
			New: Defaults(defaultsGet{Default: ""})},
		{Name: "defaults.merge", Summary: "Merges one mapping into another.", Effect: Pure, DependsOn: mergesUnknowns,
			New: Defaults(defaultsMerge{mergeOptions: mergeOptions{InPlace: true, ConvertNone: true}})},
		{Name: "defaults.update", Summary: "Merges each entry of a mapping over the same defaults.", Effect: Pure, DependsOn: onNoInput,
			New: Defaults(defaultsUpdate{mergeOptions: mergeOptions{MergeLists: true, InPlace: true, ConvertNone: true}})},
		{Name: "defaults.deepcopy", Summary: "Returns a copy of a value and all that it holds.", Effect: Pure, DependsOn: onNoInput,
			New: Defaults(deepCopy{})},
	}
}

type defaultsGet struct {
	Key     string      `arg:"key,required"`
	Default value.Value `arg:"default"`
}

func (d *defaultsGet) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	formula, key, _ := strings.Cut(d.Key, ":")
	defaults, err := env.Tree.Data(formula + "/defaults.yaml")
	if errors.Is(err, fs.ErrNotExist) {
		defaults, err = env.Tree.Data(formula + "/defaults.json")
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case key == "":
		return defaults, nil
	}
	return lookupOr(defaults, key, ":", d.Default), nil
}

// mergeOptions is the arguments that defaults.merge and defaults.update share.
type mergeOptions struct {
	MergeLists  bool `arg:"merge_lists"`
	InPlace     bool `arg:"in_place"`
	ConvertNone bool `arg:"convert_none"`
}

// destination returns the mapping to change. Messages call the other one otherName.
func (o mergeOptions) destination(meter *budget.Meter, dest, other *value.Dict, otherName string) (*value.Dict, error) {
	switch {
	case !o.ConvertNone && (dest == nil || other == nil):
		return nil, fmt.Errorf("dest and %s must be mappings, unless convert_none is set", otherName)
	case !o.InPlace:
		return meter.Copy(dest.Copy()).(*value.Dict), nil
	case dest == nil:
		return nil, fmt.Errorf("cannot merge %s into None in place", otherName)
	}
	return dest, nil
}

type defaultsMerge struct {
	Dest   *value.Dict `arg:"dest"`
	Source *value.Dict `arg:"src"`
	mergeOptions
}

func (d *defaultsMerge) Evaluate(ctx context.Context, _ *Env) (value.Value, error) {
	meter := budget.From(ctx)
	dest, err := d.destination(meter, d.Dest, d.Source, "src")
	if err != nil {
		return nil, err
	}
	meter.Merge(dest, d.Source, d.MergeLists)
	return dest, nil
}

type defaultsUpdate struct {
	Dest     *value.Dict `arg:"dest"`
	Defaults *value.Dict `arg:"defaults"`
	mergeOptions
}

func (d *defaultsUpdate) Evaluate(ctx context.Context, _ *Env) (value.Value, error) {
	meter := budget.From(ctx)
	dest, err := d.destination(meter, d.Dest, d.Defaults, "defaults")
	if err != nil {
		return nil, err
	}
	for name, entry := range dest.All() {
		own, ok := entry.(*value.Dict)
		if !ok && entry != nil {
			return nil, fmt.Errorf("the entry %q must be a mapping, not %s", value.Str(name), value.TypeName(entry))
		}
		merged := meter.Copy(d.Defaults.Copy()).(*value.Dict)
		meter.Merge(merged, own, d.MergeLists)
		dest.Set(name, merged)
	}
	return dest, nil
}

type deepCopy struct {
	Source value.Value `arg:"source,required"`
}

func (d *deepCopy) Evaluate(ctx context.Context, _ *Env) (value.Value, error) {
	return budget.From(ctx).Copy(d.Source), nil
}
