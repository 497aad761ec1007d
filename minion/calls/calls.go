// Package calls answers the salt['module.function'] calls that look at the node, for templates and guards.
package calls

import (
	"context"
	"fmt"
	"maps"

	"kmaster/internal/jinja"
	"kmaster/internal/render"
	"kmaster/internal/value"
	"kmaster/minion/host"
)

type function func(ctx context.Context, args jinja.Args) (value.Value, error)

// Node implements render.Host. Its answers include what earlier states have done or, in a dry run, would do to files.
type Node struct {
	host      *host.Host
	functions map[string]function
}

// New returns the functions of a host.
func New(machine *host.Host) *Node {
	n := &Node{host: machine, functions: map[string]function{}}
	for _, group := range []map[string]function{n.commandFunctions(), n.fileFunctions()} {
		maps.Copy(n.functions, group)
	}
	return n
}

// Has implements render.Host.
func (n *Node) Has(name string) (bool, error) { return n.functions[name] != nil, nil }

// Call implements render.Host.
func (n *Node) Call(ctx context.Context, call render.Call) (value.Value, error) {
	answer, err := n.functions[call.Function](ctx, jinja.Args{Positional: call.Args, Keywords: call.Kwargs})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", call.Function, err)
	}
	return answer, nil
}
