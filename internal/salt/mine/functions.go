package mine

import (
	"fmt"
	"sync"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/value"
)

// functions returns those that a master works out from grains.
var functions = sync.OnceValue(func() funcs.Registry {
	return funcs.MineFunctions().With(funcs.Definition{
		Name: nodefacts.MineFunction, Summary: "Returns the facts that every node publishes.", Effect: funcs.Pure, InMine: true,
		New: funcs.Defaults(nodeFacts{}),
	})
})

type nodeFacts struct{}

func (*nodeFacts) FromGrains(grains *value.Dict) value.Value { return nodefacts.Describe(grains) }

func bind(query Query) (funcs.FromGrains, error) {
	bound, err := functions().Lookup(query.Function).Bind(query.Args.Positional, query.Args.Keywords)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", query.Function, err)
	}
	return bound.(funcs.FromGrains), nil
}
