package render

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

func mergeFunctions() map[string]function {
	return map[string]function{
		"defaults.merge":    defaultsMerge,
		"defaults.update":   defaultsUpdate,
		"defaults.deepcopy": deepCopy,
		"slsutil.update":    slsutilUpdate,
		"slsutil.merge":     slsutilMerge,
		"slsutil.merge_all": slsutilMergeAll,
	}
}

func deepCopy(ctx context.Context, args jinja.Args) (value.Value, error) {
	meter := budget.From(ctx)
	var source value.Value
	err := args.Unpack("source", &source)
	return meter.Copy(source), err
}

// unpackDefaults reads the arguments that defaults.merge and defaults.update share. It returns the mapping to change.
func unpackDefaults(meter *budget.Meter, args jinja.Args, second string, mergeLists *bool) (dest, other *value.Dict, err error) {
	inPlace, convertNone := true, true
	if err := args.Unpack("dest?", &dest, second+"?", &other, "merge_lists?", mergeLists, "in_place?", &inPlace, "convert_none?", &convertNone); err != nil {
		return nil, nil, err
	}
	if !convertNone && (dest == nil || other == nil) {
		return nil, nil, fmt.Errorf("dest and %s must be mappings, unless convert_none is set", second)
	}
	if !inPlace {
		return meter.Copy(dest.Copy()).(*value.Dict), other, nil
	}
	if dest == nil {
		return nil, nil, fmt.Errorf("cannot merge %s into None in place", second)
	}
	return dest, other, nil
}

func defaultsMerge(ctx context.Context, args jinja.Args) (value.Value, error) {
	meter := budget.From(ctx)
	var mergeLists bool
	dest, src, err := unpackDefaults(meter, args, "src", &mergeLists)
	if err != nil {
		return nil, err
	}
	meter.Merge(dest, src, mergeLists)
	return dest, nil
}

func defaultsUpdate(ctx context.Context, args jinja.Args) (value.Value, error) {
	meter := budget.From(ctx)
	mergeLists := true
	dest, defaults, err := unpackDefaults(meter, args, "defaults", &mergeLists)
	if err != nil {
		return nil, err
	}
	for name, entry := range dest.All() {
		own, ok := entry.(*value.Dict)
		if !ok && entry != nil {
			return nil, fmt.Errorf("the entry %q must be a mapping, not %s", value.Str(name), value.TypeName(entry))
		}
		merged := meter.Copy(defaults.Copy()).(*value.Dict)
		meter.Merge(merged, own, mergeLists)
		dest.Set(name, merged)
	}
	return dest, nil
}

func slsutilUpdate(ctx context.Context, args jinja.Args) (value.Value, error) {
	meter := budget.From(ctx)
	var dest, update *value.Dict
	recursive, mergeLists := true, false
	if err := args.Unpack("dest", &dest, "upd", &update, "recursive_update?", &recursive, "merge_lists?", &mergeLists); err != nil {
		return nil, err
	}
	if recursive {
		meter.Merge(dest, update, mergeLists)
	} else {
		dest.Update(update)
		meter.Value(dest, 0)
	}
	return dest, nil
}

func slsutilMerge(ctx context.Context, args jinja.Args) (value.Value, error) {
	meter := budget.From(ctx)
	var a, b *value.Dict
	strategy, renderer, mergeLists := "smart", "yaml", false
	if err := args.Unpack("obj_a", &a, "obj_b", &b, "strategy?", &strategy, "renderer?", &renderer, "merge_lists?", &mergeLists); err != nil {
		return nil, err
	}
	return mergedCopy(meter, strategyFor(strategy, renderer), a, b, mergeLists)
}

func slsutilMergeAll(ctx context.Context, args jinja.Args) (value.Value, error) {
	meter := budget.From(ctx)
	var items []value.Value
	strategy, renderer, mergeLists := "smart", "yaml", false
	err := args.Unpack("lst", &items, "strategy?", &strategy, "renderer?", &renderer, "merge_lists?", &mergeLists)
	merged := value.NewDict()
	for i := 0; i < len(items) && err == nil; i++ {
		dict, ok := items[i].(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("item %d must be a mapping, not %s", i, value.TypeName(items[i]))
		}
		merged, err = mergedCopy(meter, strategyFor(strategy, renderer), merged, dict, mergeLists)
	}
	return merged, err
}

// strategyFor returns the strategy that smart stands for.
func strategyFor(strategy, renderer string) string {
	if strategy == "smart" && (strings.HasSuffix(renderer, "yamlex") || strings.HasPrefix(renderer, "yamlex_")) {
		return "aggregate"
	}
	return strategy
}

func mergedCopy(meter *budget.Meter, strategy string, a, b *value.Dict, mergeLists bool) (*value.Dict, error) {
	if !slices.Contains([]string{"smart", "recurse", "overwrite", "list", "none"}, strategy) {
		return nil, fmt.Errorf("the merge strategy %q is not supported; use smart, recurse, overwrite, list or none", strategy)
	}
	merged := meter.Copy(a).(*value.Dict)
	mergeBy(meter, strategy, merged, b, mergeLists && strategy != "none")
	return merged, nil
}

func mergeBy(meter *budget.Meter, strategy string, dest, src *value.Dict, mergeLists bool) {
	switch strategy {
	case "overwrite":
		dest.Update(src)
	case "list":
		for key, own := range dest.All() {
			if other, ok := src.Lookup(key); ok {
				dest.Set(key, value.NewList(own, other))
			}
		}
	default:
		meter.Merge(dest, src, mergeLists)
	}
}
