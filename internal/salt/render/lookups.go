package render

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
)

// lookupFunctions are those that read the grains, the pillar and the options.
func (r *Renderer) lookupFunctions() map[string]function {
	grains, pillar := store{r.node.Grains}, store{r.node.Pillar}
	return map[string]function{
		"grains.get":       grains.get,
		"grains.fetch":     grains.get,
		"grains.item":      grains.item,
		"grains.items":     grains.items,
		"grains.ls":        grains.sortedKeys,
		"grains.has_value": grains.hasValue,
		"grains.equals":    grains.equals,
		"grains.filter_by": grains.filterBy("grain?"),
		"pillar.get":       pillar.getMerged,
		"pillar.fetch":     pillar.getMerged,
		"pillar.item":      pillar.item,
		"pillar.items":     pillar.items,
		"pillar.data":      pillar.items,
		"pillar.raw":       pillar.raw,
		"pillar.ls":        pillar.ls,
		"pillar.keys":      pillar.keys,
		"pillar.filter_by": pillar.filterBy("pillar"),
		"config.get":       r.configGet,
		"config.option":    r.configOption,
	}
}

// lookup follows a key: a path with delimiters, a list of steps, or a single key of another type.
func lookup(data, key value.Value, delimiter string) (value.Value, bool) {
	if path, ok := value.AsString(key); ok {
		return value.Traverse(data, path, delimiter)
	}
	steps, ok := value.AsSequence(key)
	if !ok {
		steps = []value.Value{key}
	}
	for _, step := range steps {
		if !value.Hashable(step) {
			_ = value.Str(step) // ends the render if the key is undefined
			return nil, false
		}
		if data, ok = value.Descend(data, step); !ok {
			return nil, false
		}
	}
	return data, true
}

func lookupOr(data, key value.Value, delimiter string, fallback value.Value) value.Value {
	if found, ok := lookup(data, key, delimiter); ok {
		return found
	}
	return fallback
}

// onlyBase refuses an environment that we do not have.
func onlyBase(environments ...string) error {
	for _, name := range environments {
		if name != "" && name != "base" {
			return fmt.Errorf("the environment %q is not supported; there is only base", name)
		}
	}
	return nil
}

// store is the grains or the pillar.
type store struct{ data *value.Dict }

func (s store) get(_ context.Context, args jinja.Args) (value.Value, error) {
	var key, fallback value.Value = nil, ""
	delimiter := ":"
	if err := args.Unpack("key", &key, "default?", &fallback, "delimiter?", &delimiter); err != nil {
		return nil, err
	}
	return lookupOr(s.data, key, delimiter, fallback), nil
}

func (s store) getMerged(ctx context.Context, args jinja.Args) (value.Value, error) {
	meter := budget.From(ctx)
	var key, fallback value.Value = nil, ""
	var merge, mergeLists bool
	var pillarenv, saltenv string
	delimiter := ":"
	if err := args.Unpack("key", &key, "default?", &fallback, "merge?", &merge, "merge_nested_lists?", &mergeLists,
		"delimiter?", &delimiter, "pillarenv?", &pillarenv, "saltenv?", &saltenv); err != nil {
		return nil, err
	}
	if err := onlyBase(pillarenv, saltenv); err != nil {
		return nil, err
	}
	found, ok := lookup(s.data, key, delimiter)
	switch {
	case !merge && !ok:
		return fallback, nil
	case !merge:
		return found, nil
	case !ok:
		return meter.Copy(fallback), nil
	}
	_, lists := found.(*value.List)
	merged := value.NewDict(0, meter.Copy(fallback))
	meter.Merge(merged, value.NewDict(0, found), mergeLists || lists)
	return merged.Get(0), nil
}

func (s store) item(ctx context.Context, args jinja.Args) (value.Value, error) {
	meter := budget.From(ctx)
	var keys []value.Value
	fallback := value.Value("")
	delimiter := ":"
	if err := args.Unpack("*", &keys, "default?", &fallback, "delimiter?", &delimiter); err != nil {
		return nil, err
	}
	found := value.NewDict()
	for _, key := range keys {
		name := value.Str(key)
		meter.Text(name, len(name))
		found.Set(name, lookupOr(s.data, key, delimiter, fallback))
	}
	return found, nil
}

func (s store) items(ctx context.Context, args jinja.Args) (value.Value, error) {
	meter := budget.From(ctx)
	if len(args.Positional) > 0 {
		return s.item(ctx, args)
	}
	return meter.Copy(s.data), args.Unpack()
}

func (s store) raw(_ context.Context, args jinja.Args) (value.Value, error) {
	var key string
	if err := args.Unpack("key?", &key); err != nil || key == "" {
		return s.data, err
	}
	return lookupOr(s.data, key, "", value.NewDict()), nil
}

func (s store) ls(_ context.Context, args jinja.Args) (value.Value, error) {
	if len(args.Positional) > 0 {
		return value.NewList(args.Positional...), nil // the keys of what item gives
	}
	return value.NewList(s.data.Keys()...), args.Unpack()
}

func (s store) sortedKeys(_ context.Context, args jinja.Args) (value.Value, error) {
	keys := s.data.Keys()
	slices.SortFunc(keys, func(a, b value.Value) int { return strings.Compare(value.Str(a), value.Str(b)) })
	return value.NewList(keys...), args.Unpack()
}

func (s store) keys(_ context.Context, args jinja.Args) (value.Value, error) {
	key, delimiter := "", ":"
	if err := args.Unpack("key", &key, "delimiter?", &delimiter); err != nil {
		return nil, err
	}
	dict, ok := lookupOr(s.data, key, delimiter, nil).(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("there is no mapping at %q", key)
	}
	return value.NewList(dict.Keys()...), nil
}

func (s store) hasValue(_ context.Context, args jinja.Args) (value.Value, error) {
	var key string
	err := args.Unpack("key", &key)
	_, found := lookup(s.data, key, ":")
	return found, err
}

func (s store) equals(_ context.Context, args jinja.Args) (value.Value, error) {
	var key, want value.Value
	err := args.Unpack("key", &key, "value", &want)
	return value.Str(want) == value.Str(lookupOr(s.data, key, ":", "")), err
}

func (s store) filterBy(keyParameter string) function {
	return func(ctx context.Context, args jinja.Args) (value.Value, error) {
		meter := budget.From(ctx)
		var table *value.Dict
		var key, merge, fallback, base value.Value = "os_family", nil, "default", nil
		if err := args.Unpack("lookup_dict", &table, keyParameter, &key, "merge?", &merge, "default?", &fallback, "base?", &base); err != nil {
			return nil, err
		}
		row := firstRow(meter, table, lookupOr(s.data, key, ":", value.NewList()))
		if row == nil {
			row = rowOf(table, fallback)
		}
		if value.Truth(base) {
			under := rowOf(table, base)
			if dict, ok := under.(*value.Dict); row == nil {
				row = under
			} else if ok {
				over, ok := row.(*value.Dict)
				if !ok {
					return nil, errors.New("the base and the selected row must both be mappings")
				}
				row = meter.Copy(dict)
				meter.Merge(row.(*value.Dict), over, false)
			}
		}
		return mergeOverRow(meter, row, merge, false)
	}
}

func rowOf(table *value.Dict, key value.Value) value.Value {
	return lookupOr(table, value.Tuple{key}, "", nil)
}

// firstRow returns the row for the first of the values that one of the table's globs matches.
func firstRow(meter *budget.Meter, table *value.Dict, found value.Value) value.Value {
	candidates := []value.Value{found}
	if list, ok := found.(*value.List); ok {
		candidates = list.Items
	}
	for _, candidate := range candidates {
		for pattern, row := range table.All() {
			if fnmatch.MatchWhile(meter.Check, value.Str(pattern), value.Str(candidate)) {
				if row != nil {
					return row
				}
				break
			}
		}
	}
	return nil
}

// mergeOverRow changes the row itself, as Salt does, and so the caller's table.
func mergeOverRow(meter *budget.Meter, row, merge value.Value, mergeLists bool) (value.Value, error) {
	if !value.Truth(merge) {
		return row, nil
	}
	over, ok := merge.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("merge must be a mapping, not %s", value.TypeName(merge))
	}
	if row == nil {
		return over, nil
	}
	dict, ok := row.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("merge needs the selected row to be a mapping, not %s", value.TypeName(row))
	}
	meter.Merge(dict, meter.Copy(over).(*value.Dict), mergeLists)
	return dict, nil
}
