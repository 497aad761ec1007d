package call

import (
	"context"
	"regexp"
	"strings"

	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

var functionName = regexp.MustCompile(`^\w+\.\w+$`)

// mayBePython reports whether a name that is not among the known ones is worth asking a node about.
func mayBePython(name string, known []string) bool {
	module, function, _ := strings.Cut(name, ".")
	var siblings, namesakes []string
	for _, other := range known {
		if itsModule, itsFunction, _ := strings.Cut(other, "."); itsModule == module {
			siblings = append(siblings, itsFunction)
		} else if itsFunction == function {
			namesakes = append(namesakes, itsModule)
		}
	}
	_, isTypo := suggest.Typo(function, siblings)
	if siblings == nil {
		_, isTypo = suggest.Typo(module, namesakes)
	}
	return functionName.MatchString(name) && !isTypo
}

// NewOrPython is New, but takes a function that kmaster lacks for one that the node's Python may have. Nothing tells
// what that does, so it counts as a change.
func NewOrPython(function string, args []value.Value, keywords *value.Dict) (*Call, error) {
	if Functions().Has(function) || !mayBePython(function, Functions().Names()) {
		return New(function, args, keywords)
	}
	definition := funcs.Registry{}.With(funcs.Definition{Name: function, New: funcs.Defaults(pythonOnly{})}).Lookup(function)
	return &Call{Definition: definition, Args: args, Keywords: keywords.Copy(), bound: &pythonOnly{name: function}}, nil
}

// pythonOnly is what remains of a function that Python turns out not to have.
type pythonOnly struct {
	Args     []value.Value `arg:"*"`
	Keywords *value.Dict   `arg:"**"`
	hostfunc.ReturnsTrue
	name string
}

func (p *pythonOnly) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	return state.Plan{}, env.Renderer.UnknownFunction(p.name)
}

// overridable is a function that changes the host: Python's, if there is one of its name.
type overridable struct {
	call     *Call
	own      hostfunc.Changer
	inPython bool
	answer   value.Value
}

func (o *overridable) Plan(ctx context.Context, env *state.Env) (_ state.Plan, err error) {
	if o.inPython, err = env.Renderer.InPython(o.call.Name); err != nil {
		return state.Plan{}, err
	}
	if !o.inPython {
		return o.own.Plan(ctx, env)
	}
	// It runs on a staged node too, where Python is kept from changing anything.
	env.Host.Act(host.Action{Remote: true, Run: func(ctx context.Context, _ *host.Live) (_ host.Outcome, err error) {
		o.answer, err = env.Python.CallFor(ctx, env, render.Call{Function: o.call.Name, Args: o.call.Args, Kwargs: o.call.Keywords})
		if err == nil && env.Sensitive() {
			o.answer = env.Renderer.ScrubValue(o.answer)
		}
		return host.Outcome{}, err
	}})
	return state.Plan{Comment: "Call " + o.call.Name, Unsure: "Python may do anything"}, nil
}

func (o *overridable) Result(ctx context.Context, live *host.Live) (value.Value, error) {
	if o.inPython {
		return o.answer, nil
	}
	return o.own.Result(ctx, live)
}
