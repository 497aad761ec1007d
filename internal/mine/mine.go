// Package mine answers Salt's mine.get from the grains that nodes have reported.
package mine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"kmaster/internal/jinja"
	"kmaster/internal/value"
)

// Query asks for what one function returns on each node that a target selects.
type Query struct {
	Target, TargetType string
	Function           string
	Args               jinja.Args
}

// Source answers a query with a mapping from node IDs, which the caller may change.
type Source func(ctx context.Context, query Query) (*value.Dict, error)

// Caller is the node that asks. Its pillar's mine_functions give aliases and arguments, for every node.
type Caller struct {
	ID     string
	Pillar *value.Dict
	Source Source
}

// Get is mine.get.
func (c Caller) Get(ctx context.Context, args jinja.Args) (value.Value, error) {
	var tgt, fun value.Value
	var excludeSelf bool
	kind := "glob"
	if err := args.Unpack("tgt", &tgt, "fun", &fun, "tgt_type?", &kind, "exclude_minion?", &excludeSelf, "expr_form?", &kind); err != nil {
		return nil, err
	}
	separator := " "
	if kind == "list" {
		separator = ","
	}
	names := strings.Split(join(fun, ","), ",")
	_, byFunction := value.AsSequence(fun)
	all := value.NewDict()
	for _, name := range names {
		query, err := c.resolve(name)
		if err != nil {
			return nil, err
		}
		query.Target, query.TargetType = join(tgt, separator), kind
		answer, err := c.Source(ctx, query)
		if err != nil {
			return nil, err
		}
		if excludeSelf {
			answer.Delete(c.ID)
		}
		if len(names) == 1 && !byFunction {
			return answer, nil
		}
		if answer.Len() > 0 {
			all.Set(name, answer)
		}
	}
	return all, nil
}

func join(v value.Value, separator string) string {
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

// resolve reads a name's entry under mine_functions: a mapping of keywords, or a list of arguments and such mappings.
func (c Caller) resolve(name string) (Query, error) {
	query := Query{Function: name, Args: jinja.Args{Keywords: value.NewDict()}}
	declared, _ := c.Pillar.Get("mine_functions").(*value.Dict)
	entry := declared.Get(name)
	items, isList := value.AsSequence(entry)
	if !isList && entry != nil {
		items = []value.Value{entry}
	}
	for _, item := range items {
		if keywords, ok := item.(*value.Dict); ok {
			query.Args.Keywords.Update(keywords)
		} else {
			query.Args.Positional = append(query.Args.Positional, item)
		}
	}
	if function, isAlias := query.Args.Keywords.Delete("mine_function"); isAlias {
		query.Function = value.Str(function)
	}
	_, err := bind(query)
	if query.Args.Keywords.Has("allow_tgt") {
		err = errors.New("allow_tgt is not supported: any node that runs an apply can read the grains of all")
	}
	if err != nil && declared.Has(name) {
		err = fmt.Errorf("mine_functions:%s: %w", name, err)
	}
	return query, err
}
