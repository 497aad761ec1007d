package render

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

func (r *Renderer) matchFunctions() map[string]function {
	functions := map[string]function{"match.filter_by": r.matchFilterBy, "match.search_by": r.matchSearchBy}
	for _, matcher := range []string{"compound", "glob", "pcre", "list", "ipcidr", "grain", "grain_pcre", "pillar", "pillar_pcre"} {
		functions["match."+matcher] = func(_ context.Context, args jinja.Args) (value.Value, error) {
			var expr value.Value
			var id string
			delimiter := ":"
			second := []any{"minion_id?", &id}
			if strings.HasPrefix(matcher, "grain") || strings.HasPrefix(matcher, "pillar") {
				second = []any{"delimiter?", &delimiter}
			}
			if err := args.Unpack(append([]any{"tgt", &expr}, second...)...); err != nil {
				return nil, err
			}
			return r.matches(target.Matcher{Name: matcher, Delimiter: delimiter}, expr, id)
		}
	}
	return functions
}

func (r *Renderer) matches(matcher target.Matcher, expr value.Value, id string) (bool, error) {
	meter := r.cache.Meter()
	defer meter.Rewind(meter.Mark())
	text := value.Str(expr)
	if items, ok := value.AsSequence(expr); ok {
		words := make([]string, len(items))
		for i, item := range items {
			words[i] = value.Str(item)
			meter.Spend(2 * len(words[i]))
		}
		text = strings.Join(words, " ")
		if matcher.Name == "list" {
			text = strings.Join(words, ",")
		}
	}
	if text == "" {
		return false, nil
	}
	matcher.Meter = meter
	parsed, err := matcher.Parse(text, nil)
	if err != nil {
		return false, err
	}
	return parsed.Match(target.Node{ID: cmp.Or(id, r.node.ID()), Grains: r.node.Grains, Pillar: r.node.Pillar, Meter: meter})
}

func (r *Renderer) matchFilterBy(ctx context.Context, args jinja.Args) (value.Value, error) {
	meter := budget.From(ctx)
	var table *value.Dict
	var matcher target.Matcher
	var id string
	var merge, fallback value.Value = nil, "default"
	var mergeLists bool
	if err := args.Unpack("lookup", &table, "tgt_type?", &matcher.Name, "minion_id?", &id, "merge?", &merge,
		"merge_lists?", &mergeLists, "default?", &fallback); err != nil {
		return nil, err
	}
	for expr, row := range table.All() {
		if ok, err := r.matches(matcher, expr, id); err != nil {
			return nil, err
		} else if ok {
			return mergeOverRow(meter, row, merge, mergeLists)
		}
	}
	return rowOf(table, fallback), nil
}

func (r *Renderer) matchSearchBy(_ context.Context, args jinja.Args) (value.Value, error) {
	var table *value.Dict
	var matcher target.Matcher
	var id string
	if err := args.Unpack("lookup", &table, "tgt_type?", &matcher.Name, "minion_id?", &id); err != nil {
		return nil, err
	}
	var found []value.Value
	for key, row := range table.All() {
		exprs, ok := value.AsSequence(row)
		if !ok {
			return nil, fmt.Errorf("the entry %q must be a list of targets", value.Str(key))
		}
		for _, expr := range exprs {
			if ok, err := r.matches(matcher, expr, id); err != nil {
				return nil, err
			} else if ok {
				found = append(found, key)
			}
		}
	}
	if found == nil {
		return nil, nil
	}
	return value.NewList(found...), nil
}
