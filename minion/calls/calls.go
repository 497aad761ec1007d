// Package calls answers the salt['module.function'] calls that look at the node, for templates and guards.
package calls

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/signature"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type function func(ctx context.Context, args jinja.Args) (value.Value, error)

// Run is what the functions know of the apply that calls them.
type Run struct {
	Grains, Pillar *value.Dict
	DataDir        string
	DryRun         bool
	Mine           mine.Source // if nil, the node answers for itself alone
}

// Node implements render.Host. Its answers include what earlier states have done or, in a dry run, would do to files.
type Node struct {
	Run
	host      *host.Host
	functions map[string]function
	serials   *serials
}

// New returns the functions of a host.
func New(machine *host.Host, run Run) *Node {
	if run.Mine == nil {
		run.Mine = mine.Alone(run.Grains, run.Pillar)
	}
	n := &Node{Run: run, host: machine}
	n.functions = map[string]function{
		"mine.get":       mine.Caller{ID: value.Str(run.Grains.Get("id")), Grains: run.Grains, Pillar: run.Pillar, Source: run.Mine}.Get,
		"http.query":     n.httpQuery,
		"dnsutil.serial": n.serial,
	}
	for _, group := range []map[string]function{
		n.commandFunctions(), n.fileFunctions(), n.fileDetailFunctions(), n.accountFunctions(), n.systemFunctions(),
		n.networkFunctions(), lookupFunctions(),
	} {
		maps.Copy(n.functions, group)
	}
	return n
}

// Has implements render.Host.
func (n *Node) Has(name string) (bool, error) { return n.functions[name] != nil, nil }

// Call implements render.Host.
func (n *Node) Call(ctx context.Context, call render.Call) (value.Value, error) {
	var answer value.Value
	args, err := n.bind(ctx, call)
	if err == nil {
		answer, err = n.functions[call.Function](ctx, args)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", call.Function, err)
	}
	return answer, nil
}

// bind returns the arguments that a function heeds: by name, unless it takes any number of them.
func (n *Node) bind(ctx context.Context, call render.Call) (jinja.Args, error) {
	declared, args := signature.Of(call.Function), jinja.Args{Positional: call.Args, Keywords: call.Kwargs}
	if declared.AnyPositional {
		return declared.Bind(args)
	}
	named, err := declared.Named(args)
	if name, ok := named.Get("path").(string); ok && strings.HasPrefix(name, "~") {
		// As in Python, the ~ of a user who does not exist stays.
		if expanded, err := files.Path(ctx, &state.Env{Host: &host.Draft{View: n.host.View()}}, "path", name); err == nil {
			named.Set("path", expanded)
		} else if !host.IsMissing(err) {
			return args, err
		}
	}
	return jinja.Args{Keywords: named}, err
}

// Functions returns the sorted names of the node's functions.
func (n *Node) Functions() []string { return slices.Sorted(maps.Keys(n.functions)) }

// Exists reports whether a node has the function, which offline commands can then tell without one.
func Exists(name string) bool { return New(host.Blank(), Run{}).functions[name] != nil }

// onName adapts a function of one text, which Salt calls parameter.
func onName(parameter string, answer func(ctx context.Context, name string) (value.Value, error)) function {
	return func(ctx context.Context, args jinja.Args) (value.Value, error) {
		var name value.Value
		if err := args.Unpack(parameter, &name); err != nil {
			return nil, err
		}
		return answer(ctx, value.Str(name))
	}
}

// onNothing adapts a function with no arguments.
func onNothing(answer func(ctx context.Context) (value.Value, error)) function {
	return func(ctx context.Context, args jinja.Args) (value.Value, error) {
		if err := args.Unpack(); err != nil {
			return nil, err
		}
		return answer(ctx)
	}
}
