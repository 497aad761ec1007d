package top

import (
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

const (
	maxProblems = 1000
	nameCost    = 80 // bytes
)

// reader turns one parsed file into structs, and gathers all that is wrong with it.
type reader struct {
	source   *render.Source
	groups   target.Groups
	pillar   bool // it is the pillar's top file
	problems diag.List

	setsKeySettings bool
	setsNewNodes    bool
}

func (rd *reader) parse() (codec.YAMLNode, error) { return rd.source.Parse(codec.ParseOptions{}) }

func (rd *reader) fail(line int, format string, args ...any) {
	rd.source.Meter().Check()
	if len(rd.problems) < maxProblems {
		rd.problems = append(rd.problems, rd.source.Problem(line, format, args...))
	}
}

// matcher parses targets within the budget of the evaluation, if there is one.
func (rd *reader) matcher(name string) target.Matcher {
	return target.Matcher{Name: name, Meter: rd.source.Meter()}
}

// mapping returns the entries of a mapping. Nothing counts as an empty one.
func (rd *reader) mapping(node codec.YAMLNode, what string) []codec.YAMLNode {
	if node.Value != nil && !node.IsMapping() {
		rd.fail(node.Line, "%s must be a mapping, not %s", what, value.TypeName(node.Value))
		return nil
	}
	return node.Children
}

// fields returns the entries of a mapping by key, and refuses keys that are not known.
func (rd *reader) fields(node codec.YAMLNode, what string, known ...string) map[string]codec.YAMLNode {
	fields := map[string]codec.YAMLNode{}
	for _, entry := range rd.mapping(node, what) {
		key := value.Str(entry.Key)
		fields[key] = entry
		if !slices.Contains(known, key) {
			rd.fail(entry.Line, "%s has no key %q, only %s%s", what, key, strings.Join(known, ", "), suggest.DidYouMean(key, known))
		}
	}
	return fields
}

// text returns a string, or nothing for an absent value.
func (rd *reader) text(v value.Value, line int, what string) string {
	text, ok := v.(string)
	if !ok && v != nil {
		rd.fail(line, "%s is read as %s; write it as text, in quotes", what, value.TypeName(v))
	}
	return text
}

func (rd *reader) entries(base codec.YAMLNode) []Entry {
	var entries []Entry
	for _, node := range rd.mapping(base, "base") {
		entry := Entry{Pos: rd.source.Pos(node.Line)}
		matcher := rd.matcher("")
		items := node.Children
		if !node.IsList() && node.Value != nil {
			items = []codec.YAMLNode{node}
		}
		for _, item := range items {
			if item.IsMapping() {
				rd.options(item, &entry, &matcher)
			} else {
				rd.name(item, &entry)
			}
		}
		var err error
		if entry.Target, err = matcher.Parse(value.Str(node.Key), rd.groups); err != nil {
			rd.fail(node.Line, "%v", err)
		} else if rd.pillar && entry.Target.NeedsPillar() {
			rd.fail(node.Line, "the top file of the pillar cannot match on the pillar")
		}
		entries = append(entries, entry)
	}
	return entries
}

func (rd *reader) name(item codec.YAMLNode, entry *Entry) {
	if name := rd.text(item.Value, item.Line, "an SLS name"); name != "" {
		rd.source.Meter().Spend(nameCost)
		entry.Names = append(entry.Names, Name{name, rd.source.Pos(item.Line)})
	}
}

func (rd *reader) options(item codec.YAMLNode, entry *Entry, matcher *target.Matcher) {
	for _, option := range item.Children {
		switch key := value.Str(option.Key); key {
		case "match":
			matcher.Name = rd.text(option.Value, option.Line, key)
		case "base":
			rd.name(option, entry)
		case "ignore_missing":
			entry.IgnoreMissing = value.Truth(option.Value)
		case "order":
			order, ok := codec.YAMLScalar(value.Str(option.Value)).(int)
			if !ok {
				rd.fail(option.Line, "order must be a whole number")
			}
			if rd.pillar { // Salt ignores it in the top file of the states
				entry.order = order
			}
		default:
			kind, hint := diag.UnsupportedEnvironment, suggest.DidYouMean(key, []string{"match", "ignore_missing", "order"})
			if hint != "" {
				kind = diag.Other
			}
			rd.fail(option.Line, "%w", diag.Errorf(kind, key, "%q is not supported here, as an option or as an environment; there is only base%s", key, hint))
		}
	}
}
