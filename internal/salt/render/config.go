package render

import (
	"context"
	"errors"
	"slices"
	"strings"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
)

// omitted names the layers of configuration that a call leaves out.
type omitted struct{ opts, grains, pillar, master bool }

// layers returns where config functions look, strongest first.
func (r *Renderer) layers(omit omitted) []*value.Dict {
	master, _ := r.node.Pillar.Get("master").(*value.Dict)
	layers := []*value.Dict{r.opts, r.node.Grains, r.node.Pillar, master}
	for i, skip := range []bool{omit.opts, omit.grains, omit.pillar, omit.master} {
		if skip {
			layers[i] = nil
		}
	}
	return layers
}

func (r *Renderer) configGet(_ context.Context, args jinja.Args) (value.Value, error) {
	fallback := value.Value("")
	var key string
	var omit omitted
	var merge value.Value
	delimiter := ":"
	if err := args.Unpack("key", &key, "default?", &fallback, "delimiter?", &delimiter, "merge?", &merge, "omit_opts?", &omit.opts,
		"omit_pillar?", &omit.pillar, "omit_master?", &omit.master, "omit_grains?", &omit.grains); err != nil {
		return nil, err
	}
	layers := r.layers(omit)
	if merge != nil {
		strategy := "recurse"
		if value.Str(merge) == "overwrite" {
			strategy = "overwrite"
		}
		head, _, _ := strings.Cut(key, delimiter)
		merged, meter := value.NewDict(), r.cache.Meter()
		for _, layer := range slices.Backward(r.layers(omitted{})) {
			if part, ok := value.Descend(layer, head); ok {
				mergeBy(meter, strategy, merged, value.NewDict(head, meter.Copy(part)), false)
			}
		}
		layers = []*value.Dict{merged}
	}
	for _, layer := range layers {
		if found, ok := lookup(layer, key, delimiter); ok {
			if text, _ := found.(string); strings.HasPrefix(text, "sdb://") {
				return nil, errors.New("sdb:// values are not supported")
			}
			return found, nil
		}
	}
	return fallback, nil
}

func (r *Renderer) configOption(_ context.Context, args jinja.Args) (value.Value, error) {
	var key string
	var fallback value.Value
	var omit omitted
	var omitAll, wildcard bool
	if err := args.Unpack("value", &key, "default?", &fallback, "omit_opts?", &omit.opts, "omit_grains?", &omit.grains,
		"omit_pillar?", &omit.pillar, "omit_master?", &omit.master, "omit_all?", &omitAll, "wildcard?", &wildcard); err != nil {
		return nil, err
	}
	found, meter := value.NewDict(), r.cache.Meter()
	for _, layer := range slices.Backward(r.layers(omit)) {
		for name := range layer.Inspect() {
			if !omitAll && (name == key || wildcard && fnmatch.MatchWhile(meter.Check, key, value.Str(name))) {
				found.Set(name, layer.Get(name))
			}
		}
	}
	switch {
	case found.Len() == 0 && fallback != nil:
		return fallback, nil
	case wildcard:
		return found, nil
	}
	return lookupOr(found, key, "", ""), nil
}
