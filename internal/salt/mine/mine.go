// Package mine answers Salt's mine.get from the grains that nodes have reported and that their pillars publish.
package mine

import (
	"cmp"
	"context"
	"strings"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// Query asks for what the nodes that a target selects publish under one name.
type Query struct {
	Target, TargetType string
	// Function and Args are what the name stands for in the asker's own pillar, which is all that a master of protocol 1 goes by.
	Function string
	Args     jinja.Args
	Alias    string      // the name, if it is not the function's
	Asker    *value.Dict // its grains, for a source that does not know who asks
}

// Name returns what the query asks for.
func (q Query) Name() string { return cmp.Or(q.Alias, q.Function) }

func (q Query) call() string {
	return value.Repr(value.Tuple{q.Function, value.Tuple(q.Args.Positional), value.Tuple(q.Args.Keywords.Pairs())})
}

// Source answers a query with a mapping from node IDs, which the caller may change.
type Source func(ctx context.Context, query Query) (*value.Dict, error)

// Caller is the node that asks.
type Caller struct {
	ID             string
	Grains, Pillar *value.Dict
	Source         Source
}

// Get is mine.get.
func (c Caller) Get(ctx context.Context, args jinja.Args) (value.Value, error) {
	var tgt, fun value.Value
	var excludeSelf bool
	kind := "glob"
	if err := args.Unpack("tgt", &tgt, "fun", &fun, "tgt_type?", &kind, "exclude_minion?", &excludeSelf, "expr_form?", &kind); err != nil {
		return nil, err
	}
	declared, _ := c.Pillar.Get("mine_functions").(*value.Dict)
	names := strings.Split(join(fun, ","), ",")
	_, byFunction := value.AsSequence(fun)
	all := value.NewDict()
	for _, name := range names {
		query, _ := define(name, declared.Get(name))
		query.Target, query.TargetType, query.Asker = joinTarget(tgt, kind), kind, c.Grains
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

func joinTarget(tgt value.Value, kind string) string {
	if kind == "list" {
		return join(tgt, ",")
	}
	return join(tgt, " ")
}
