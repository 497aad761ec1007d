package funcs

import (
	"context"
	"errors"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
)

func configFunctions() []Definition {
	return []Definition{
		{Name: "config.get", Summary: "Returns the value at a path in the options, the grains or the pillar.", Effect: Pure,
			New:   Defaults(configGet{Default: "", Delimiter: ":"}),
			Order: "key default delimiter merge omit_opts omit_pillar omit_master omit_grains", DependsOn: onSetting("key")},
		{Name: "config.option", Summary: "Returns a top value of the options, the grains or the pillar.", Effect: Pure,
			New: Defaults(configOption{}), DependsOn: onSetting("value")},
	}
}

// onSetting returns the DependsOn of a config function. Any grain may supply a setting that the options lack.
func onSetting(argument string) func(Partial, arguments.Given) string {
	return func(p Partial, given arguments.Given) string {
		key := given.Get(argument, nil)
		if text, _ := key.(string); text != "id" && p.Opts.Has(text) {
			return ""
		}
		return p.grainAt(key, value.Str(given.Get("delimiter", ":")))
	}
}

// omitted names the layers of configuration that a call leaves out.
type omitted struct {
	Opts   bool `arg:"omit_opts"`
	Grains bool `arg:"omit_grains"`
	Pillar bool `arg:"omit_pillar"`
	Master bool `arg:"omit_master"`
}

// layers returns where config functions look, strongest first.
func (o omitted) layers(env *Env) []*value.Dict {
	master, _ := env.Pillar.Get("master").(*value.Dict)
	layers := []*value.Dict{env.Opts, env.Grains, env.Pillar, master}
	for i, skip := range []bool{o.Opts, o.Grains, o.Pillar, o.Master} {
		if skip {
			layers[i] = nil
		}
	}
	return layers
}

type configGet struct {
	Key       string      `arg:"key,required"`
	Default   value.Value `arg:"default"`
	Delimiter string      `arg:"delimiter"`
	Merge     value.Value `arg:"merge"`
	omitted
}

func (c *configGet) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	layers := c.layers(env)
	if c.Merge != nil {
		strategy := "recurse"
		if value.Str(c.Merge) == "overwrite" {
			strategy = "overwrite"
		}
		head, _, _ := strings.Cut(c.Key, c.Delimiter)
		merged, meter := value.NewDict(), budget.From(ctx)
		for _, layer := range slices.Backward(omitted{}.layers(env)) {
			if part, ok := value.Descend(layer, head); ok {
				mergeBy(meter, strategy, merged, value.NewDict(head, meter.Copy(part)), false)
			}
		}
		layers = []*value.Dict{merged}
	}
	for _, layer := range layers {
		if found, ok := lookup(layer, c.Key, c.Delimiter); ok {
			if text, _ := found.(string); strings.HasPrefix(text, "sdb://") {
				return nil, errors.New("sdb:// values are not supported")
			}
			return found, nil
		}
	}
	return c.Default, nil
}

type configOption struct {
	Key     string      `arg:"value,required"`
	Default value.Value `arg:"default"`
	omitted
	OmitAll  bool `arg:"omit_all"`
	Wildcard bool `arg:"wildcard"`
}

func (c *configOption) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	found, meter := value.NewDict(), budget.From(ctx)
	for _, layer := range slices.Backward(c.layers(env)) {
		for name := range layer.Inspect() {
			if !c.OmitAll && (name == c.Key || c.Wildcard && fnmatch.MatchWhile(meter.Check, c.Key, value.Str(name))) {
				found.Set(name, layer.Get(name))
			}
		}
	}
	switch {
	case found.Len() == 0 && c.Default != nil:
		return c.Default, nil
	case c.Wildcard:
		return found, nil
	}
	return lookupOr(found, c.Key, "", ""), nil
}
