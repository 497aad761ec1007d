package funcs

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

func matchFunctions() []Definition {
	define := func(matcher, by, order string) Definition {
		return Definition{
			Name: "match." + matcher, Summary: "Tells whether the node matches " + by + ".", Effect: Pure,
			New: Defaults(match{Delimiter: ":", matcher: matcher}), Order: order, DependsOn: onTarget(matcher),
		}
	}
	return []Definition{
		define("compound", "a compound target", "tgt minion_id"),
		define("glob", "a glob of IDs", "tgt minion_id"),
		define("pcre", "a regular expression of IDs", "tgt minion_id"),
		define("list", "a list of IDs", "tgt minion_id"),
		define("ipcidr", "an address or a network", "tgt"),
		define("grain", "a glob for a grain", "tgt delimiter"),
		define("grain_pcre", "a regular expression for a grain", "tgt delimiter"),
		define("pillar", "a glob for a pillar value", "tgt delimiter"),
		define("pillar_pcre", "a regular expression for a pillar value", "tgt delimiter"),
		{Name: "match.filter_by", Summary: "Picks the first row of a table whose target the node matches.", Effect: Pure,
			New: Defaults(matchFilterBy{Default: "default"}), DependsOn: onTable((*value.Dict).Keys)},
		{Name: "match.search_by", Summary: "Lists the rows of a table that have a target which the node matches.", Effect: Pure,
			New: Defaults(matchSearchBy{}), DependsOn: onTable(listedTargets)},
	}
}

type match struct {
	Target    value.Value `arg:"tgt,required"`
	ID        string      `arg:"minion_id"`
	Delimiter string      `arg:"delimiter"`

	matcher string
}

func (m *match) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	return matches(ctx, env, target.Matcher{Name: m.matcher, Delimiter: m.Delimiter}, m.Target, m.ID)
}

func matches(ctx context.Context, env *Env, matcher target.Matcher, expr value.Value, id string) (bool, error) {
	meter := budget.From(ctx)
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
	return parsed.Match(target.Node{ID: cmp.Or(id, env.ID()), Grains: env.Grains, Pillar: env.Pillar, Meter: meter})
}

// targetTable is the arguments that match.filter_by and match.search_by share.
type targetTable struct {
	Table   *value.Dict `arg:"lookup,required"`
	Matcher string      `arg:"tgt_type"`
	ID      string      `arg:"minion_id"`
}

func (t *targetTable) matches(ctx context.Context, env *Env, expr value.Value) (bool, error) {
	return matches(ctx, env, target.Matcher{Name: t.Matcher}, expr, t.ID)
}

type matchFilterBy struct {
	targetTable
	Merge      value.Value `arg:"merge"`
	MergeLists bool        `arg:"merge_lists"`
	Default    value.Value `arg:"default"`
}

func (m *matchFilterBy) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	for expr, row := range m.Table.All() {
		if ok, err := m.matches(ctx, env, expr); err != nil {
			return nil, err
		} else if ok {
			return mergeOverRow(budget.From(ctx), row, m.Merge, m.MergeLists)
		}
	}
	return rowOf(m.Table, m.Default), nil
}

type matchSearchBy struct{ targetTable }

func (m *matchSearchBy) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	var found []value.Value
	for key, row := range m.Table.All() {
		exprs, ok := value.AsSequence(row)
		if !ok {
			return nil, fmt.Errorf("the entry %q must be a list of targets", value.Str(key))
		}
		for _, expr := range exprs {
			if ok, err := m.matches(ctx, env, expr); err != nil {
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

func listedTargets(table *value.Dict) []value.Value {
	var targets []value.Value
	for _, row := range table.All() {
		targets = append(targets, value.Children(row)...)
	}
	return targets
}

// onTarget returns the DependsOn of a function that matches one target.
func onTarget(matcher string) func(Partial, arguments.Given) string {
	return func(p Partial, given arguments.Given) string {
		parser := target.Matcher{Name: matcher, Delimiter: value.Str(given.Get("delimiter", ":"))}
		return p.undecided(parser, given.Get("minion_id", nil), given.Get("tgt", nil))
	}
}

// onTable returns the DependsOn of a function that matches the targets in a table.
func onTable(targets func(*value.Dict) []value.Value) func(Partial, arguments.Given) string {
	return func(p Partial, given arguments.Given) string {
		table, ok := given.Get("lookup", nil).(*value.Dict)
		if !ok {
			return p.inArguments(given)
		}
		parser := target.Matcher{Name: value.Str(given.Get("tgt_type", ""))}
		return p.undecided(parser, given.Get("minion_id", nil), targets(table)...)
	}
}

// undecided returns the input that decides one of the targets, or "".
func (p Partial) undecided(matcher target.Matcher, id value.Value, targets ...value.Value) string {
	if input := p.Unknowns.In(id); input != "" {
		return input
	}
	for _, item := range targets {
		if input := p.Unknowns.In(item); input != "" {
			return input
		}
		// The function itself reports a target that is at fault.
		if expr, err := matcher.Parse(JoinTexts(item, " "), nil); err == nil {
			if _, input, _ := p.Decide(expr); input != "" {
				return input
			}
		}
	}
	return ""
}

// JoinTexts returns the text of a value, or those of a list's items with a separator between them.
func JoinTexts(v value.Value, separator string) string {
	items, isList := value.AsSequence(v)
	if !isList {
		return value.Str(v)
	}
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = value.Str(item)
	}
	return strings.Join(words, separator)
}
