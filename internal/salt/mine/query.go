// Package mine answers Salt's mine.get from what nodes have published. A master works some functions out from their grains,
// and nodes run the others.
package mine

import (
	"cmp"
	"context"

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
