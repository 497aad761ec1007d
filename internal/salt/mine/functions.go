package mine

import (
	"fmt"
	"strings"
	"sync"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/value"
)

// functions returns those that a node may publish.
var functions = sync.OnceValue(func() funcs.Registry {
	return funcs.MineFunctions().With(funcs.Definition{
		Name: nodefacts.MineFunction, Summary: "Returns the facts that every node publishes.", Effect: funcs.Pure, InMine: true,
		New: funcs.Defaults(nodeFacts{}),
	})
})

type nodeFacts struct{}

func (*nodeFacts) FromGrains(grains *value.Dict) value.Value { return nodefacts.Describe(grains) }

func bind(query Query) (funcs.FromGrains, error) {
	d := functions().Lookup(query.Function)
	if d == nil {
		return nil, unknownFunction(query.Function)
	}
	bound, err := d.Bind(query.Args.Positional, query.Args.Keywords)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", query.Function, err)
	}
	return bound.(funcs.FromGrains), nil
}

func unknownFunction(name string) error {
	return fmt.Errorf("the mine does not have %.80q; it is answered from grains, and has only %s, and their aliases under mine_functions",
		name, strings.Join(functions().Names(), ", "))
}
