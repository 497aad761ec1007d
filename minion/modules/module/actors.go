package module

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/modules/pkg"
	"kmaster/minion/modules/service"
	"kmaster/minion/state"
)

// actors are the functions that change the host. Each plans as a state does, so that a dry run foresees its effect
// and no template can reach it.
type actors map[string]func(render.Call) (state.Function, error)

// standIn is a state function that does an execution function's work.
type standIn struct {
	function string
	// parameters are the execution function's, in order. "a=b" is a parameter a that the state calls b.
	// "a=" is one that the state lacks, and that must be false or left out.
	parameters string
	presets    []value.Value // further arguments of the state, as names and values
}

var standIns = map[string]standIn{
	"service.start":     {function: "service.running", parameters: "name no_block= unmask unmask_runtime"},
	"service.stop":      {function: "service.dead", parameters: "name no_block="},
	"service.enable":    {function: "service.enabled", parameters: "name no_block= unmask unmask_runtime root="},
	"service.disable":   {function: "service.disabled", parameters: "name no_block= root="},
	"service.mask":      {function: "service.masked", parameters: "name runtime root="},
	"service.unmask":    {function: "service.unmasked", parameters: "name runtime root="},
	"pkg.remove":        {"pkg.removed", "name pkgs", []value.Value{"name", ""}},
	"pkg.purge":         {"pkg.purged", "name pkgs", []value.Value{"name", ""}},
	"file.remove":       {function: "file.absent", parameters: "path=name"},
	"file.touch":        {function: "file.touch", parameters: "name atime mtime"},
	"timezone.set_zone": {"timezone.system", "timezone=name", []value.Value{"utc", false}},
}

func newActors(definitions []state.Definition) actors {
	all := actors{}
	for _, group := range []map[string]func() state.Function{service.Calls(), pkg.Calls(), own} {
		for name, create := range group {
			all[name] = func(c render.Call) (state.Function, error) {
				function := create()
				return function, arguments.Bind(function, c.Args, c.Kwargs)
			}
		}
	}
	for name, s := range standIns {
		if at := slices.IndexFunc(definitions, func(d state.Definition) bool { return d.Name == s.function }); at >= 0 {
			all[name] = func(c render.Call) (state.Function, error) { return s.bind(definitions[at].New(), c) }
		}
	}
	return all
}

func (s standIn) bind(function state.Function, c render.Call) (state.Function, error) {
	parameters, rest, args := strings.Fields(s.parameters), c.Kwargs.Copy(), value.NewDict(s.presets...)
	if len(c.Args) > len(parameters) {
		return nil, fmt.Errorf("it takes at most %d arguments", len(parameters))
	}
	for i, parameter := range parameters {
		theirs, ours, renamed := strings.Cut(parameter, "=")
		v, given := rest.Delete(theirs)
		if i < len(c.Args) {
			if given {
				return nil, fmt.Errorf("the argument %s is given twice", theirs)
			}
			v, given = c.Args[i], true
		}
		switch lacking := renamed && ours == ""; {
		case lacking && value.Truth(v):
			return nil, fmt.Errorf("the argument %s is not supported", theirs)
		case given && !lacking:
			args.Set(cmp.Or(ours, theirs), v)
		}
	}
	if rest.Len() > 0 {
		return nil, fmt.Errorf("the argument %s is not supported", value.Str(rest.Keys()[0]))
	}
	return function, arguments.Bind(function, nil, args)
}

// act proposes an actor's steps, and then one that reports its success.
func (c call) act(ctx context.Context, env *state.Env) (state.Plan, error) {
	plan, err := c.actor.Plan(ctx, env)
	env.Host.Act(host.Action{Harmless: true, Run: func(context.Context, *host.Live) (host.Outcome, error) {
		return host.Outcome{Changes: report.Changes{c.key: true}}, nil
	}})
	return plan, err
}
