package render

import (
	"context"
	"strings"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

// Partial makes the renderer work without the grains that it lacks, except the absent ones. It returns the context
// for its renders, which no Trace is told of.
func (r *Renderer) Partial(ctx context.Context, u *jinja.Unknowns, absent ...string) context.Context {
	u.Hide(r.node.Grains, absent...)
	p := partial{r, u}
	for name, f := range r.pure() {
		r.functions[name] = p.adapt(name, f)
	}
	return jinja.WithUnknowns(WithTrace(ctx, nil), u)
}

// Decide is Match for the node of a partial renderer. If the result is not known, it names the grain to blame.
func (r *Renderer) Decide(expr *target.Expr, u *jinja.Unknowns) (matches bool, grain string, err error) {
	blame := func(fact string) string {
		if fact == target.FactPillar {
			return u.In(r.node.Pillar)
		}
		return partial{r, u}.path(fact, ":")
	}
	if text := strings.TrimPrefix(expr.String(), "L@"); text == r.node.ID() {
		return true, "", nil // a target that is made from the node's ID selects whichever node asks
	} else if grain = u.Of(text); grain != "" {
		return false, grain, nil
	}
	node := target.Node{ID: r.node.ID(), Grains: r.node.Grains, Pillar: r.node.Pillar}
	matches, fact, err := expr.Decide(node, func(fact string) bool { return blame(fact) != "" })
	if fact != "" {
		grain = blame(fact)
	}
	return matches, grain, err
}

// partial adapts the salt functions to arguments and grains that are not known.
type partial struct {
	r *Renderer
	u *jinja.Unknowns
}

// grain returns the input that a grain depends on, or "" if it is known.
func (p partial) grain(name string) string {
	if v, ok := p.r.node.Grains.Lookup(name); ok {
		return p.u.In(v)
	}
	return p.u.Missing(p.r.node.Grains, name)
}

// path is grain for a path within the grains.
func (p partial) path(key value.Value, delimiter string) string {
	if name := p.u.In(key); name != "" {
		return name
	}
	if found, ok := lookup(p.r.node.Grains, key, delimiter); ok {
		return p.u.In(found)
	}
	if steps, ok := value.AsSequence(key); ok && len(steps) > 0 {
		key = steps[0]
	}
	head, _, _ := strings.Cut(value.Str(key), delimiter)
	return p.grain(head)
}

// argument returns the one at a position, or under a keyword, or else fallback.
func argument(args jinja.Args, position int, keyword string, fallback value.Value) value.Value {
	if position < len(args.Positional) {
		return args.Positional[position]
	}
	if v, ok := args.Keywords.Lookup(keyword); ok {
		return v
	}
	return fallback
}

func (p partial) adapt(name string, f function) function {
	return func(ctx context.Context, args jinja.Args) (value.Value, error) {
		if name == "grains.filter_by" {
			return p.filterBy(ctx, args, f)
		}
		if input := p.dependence(name, args); input != "" {
			return nil, jinja.UnknownError(input)
		}
		return f(ctx, args)
	}
}

// dependence returns the input that decides the result of a call, or "" if the function can run. It may change args.
func (p partial) dependence(name string, args jinja.Args) string {
	switch name {
	case "grains.get", "grains.fetch", "grains.has_value", "grains.equals", "config.get", "config.option":
		key := argument(args, 0, "key", args.Keywords.Get("value"))
		if text, _ := key.(string); strings.HasPrefix(name, "config.") && text != "id" && p.r.opts.Has(text) {
			return ""
		}
		if input := p.path(key, value.Str(argument(args, 2, "delimiter", ":"))); input != "" || name != "grains.equals" {
			return input
		}
	case "grains.item", "grains.items":
		for _, key := range args.Positional {
			if input := p.path(key, ":"); input != "" {
				return input
			}
		}
	case "defaults.merge", "slsutil.update", "slsutil.merge":
		for i, v := range args.Positional[:min(2, len(args.Positional))] {
			if input := p.u.Whole(v); input != "" {
				args.Positional[i] = p.u.Mapping(input)
			}
		}
		return ""
	case "defaults.update", "defaults.deepcopy", "slsutil.merge_all", "slsutil.serialize", "slsutil.deserialize", "slsutil.renderer", "test.echo":
		return ""
	case "random.seed":
		if input := p.grain("id"); input != "" && argument(args, 1, "hash", nil) == nil {
			return input
		}
	case "pillar.get", "pillar.fetch":
		return p.u.In(argument(args, 0, "key", nil))
	}
	if strings.HasPrefix(name, "match.") {
		return p.undecided(strings.TrimPrefix(name, "match."), args)
	}
	return p.u.In(value.Tuple(args.Positional), args.Keywords.Copy())
}

// undecided returns the input that decides one of the targets of a match function, or "".
func (p partial) undecided(function string, args jinja.Args) string {
	matcher, targets := target.Matcher{Name: function}, []value.Value{argument(args, 0, "tgt", nil)}
	if table, ok := argument(args, 0, "lookup", nil).(*value.Dict); ok {
		matcher.Name, targets = value.Str(argument(args, 1, "tgt_type", "")), table.Keys()
		if function == "search_by" {
			targets = nil
			for _, row := range table.All() {
				targets = append(targets, value.Children(row)...)
			}
		}
	} else if strings.HasPrefix(function, "grain") || strings.HasPrefix(function, "pillar") {
		matcher.Delimiter = value.Str(argument(args, 1, "delimiter", ":"))
	} else if input := p.u.In(argument(args, 1, "minion_id", nil)); input != "" {
		return input
	}
	for _, item := range targets {
		if input := p.u.In(item, args.Keywords.Get("minion_id")); input != "" {
			return input
		}
		words := []string{value.Str(item)}
		if items, ok := value.AsSequence(item); ok {
			words = make([]string, len(items))
			for i, word := range items {
				words[i] = value.Str(word)
			}
		}
		// The function itself reports a target that is at fault.
		if expr, err := matcher.Parse(strings.Join(words, " "), nil); err == nil {
			if _, input, _ := p.r.Decide(expr, p.u); input != "" {
				return input
			}
		}
	}
	return ""
}

// filterBy gives what all rows of the table have in common, if the grain that picks one is not known.
func (p partial) filterBy(ctx context.Context, args jinja.Args, f function) (value.Value, error) {
	var table *value.Dict
	var key, merge, fallback, base value.Value = "os_family", nil, "default", nil
	if err := args.Unpack("lookup_dict", &table, "grain?", &key, "merge?", &merge, "default?", &fallback, "base?", &base); err != nil {
		return nil, err
	}
	if input := p.u.Whole(merge); input != "" {
		merge = p.u.Mapping(input)
	}
	input := p.path(key, ":")
	if input == "" {
		if input = p.u.In(fallback, base, value.Tuple(table.Keys())); input == "" {
			return f(ctx, jinja.Args{Positional: []value.Value{table, key, merge, fallback, base}})
		}
	}
	var rows []value.Value
	for _, row := range append(table.Keys(), fallback) {
		// With no grains to match, the default picks the row.
		only := value.DeepCopy(value.NewDict(base, rowOf(table, base), row, rowOf(table, row)))
		picked, err := store{value.NewDict()}.filterBy("grain?")(ctx, jinja.Args{Positional: []value.Value{only, "none", merge, row, base}})
		if err != nil {
			return nil, err
		}
		rows = append(rows, picked)
	}
	return p.u.Choose(input, rows), nil
}
