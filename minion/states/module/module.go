// Package module has the states that call one of Salt's execution functions.
package module

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"kmaster/internal/diag"
	"kmaster/internal/render"
	"kmaster/internal/report"
	"kmaster/internal/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// Definitions lists the module functions. They act on the host through the other state functions, which are given.
func Definitions(others []state.Definition) []state.Definition {
	actors := newActors(others)
	define := func(name, summary string, create func() state.Function) state.Definition {
		return state.Definition{Name: "module." + name, Summary: summary, New: create, Reach: state.FilesAndSystem, Unsupported: []string{"returner"}}
	}
	waiting := func() state.Function { return &wait{run{actors: actors}} }
	return []state.Definition{
		define("run", "Calls the function in name with the other arguments, or each argument that is named like a function.",
			func() state.Function { return &run{actors: actors} }),
		define("wait", "Calls a function when a watched state changes.", waiting),
		define("watch", "The same as module.wait.", waiting),
	}
}

type run struct {
	Name   string      `arg:"name" doc:"The function, unless other arguments name functions."`
	MName  value.Value `arg:"m_name" doc:"The function's own argument name; the prefix m_ works for any argument."`
	Args   value.Value `arg:"args" doc:"A list of positional arguments."`
	Kwargs *value.Dict `arg:"kwargs" doc:"A mapping of further arguments."`
	RunAs  string      `arg:"runas" doc:"The user that cmd functions and guards run as."`

	actors actors
	extra  *value.Dict
}

// call is one function to call, and the key under which the changes have its result.
type call struct {
	render.Call
	key string
}

// TakeExtra implements state.ExtraTaker.
func (r *run) TakeExtra(extra *value.Dict) bool {
	r.extra = extra
	return true
}

// calls reads either of Salt's two styles.
func (r *run) calls() ([]call, error) {
	old := render.Call{Function: r.Name, Args: state.OneOrMany(r.Args), Kwargs: r.Kwargs.Copy()}
	if r.MName != nil {
		old.Kwargs.Set("name", r.MName)
	}
	var calls []call
	for key, v := range r.extra.All() {
		if name := value.Str(key); strings.Contains(name, ".") {
			calls = append(calls, newStyle(name, v))
		} else {
			old.Kwargs.Set(strings.TrimPrefix(name, "m_"), v)
		}
	}
	if calls == nil {
		calls = []call{{old, "ret"}}
	} else if len(old.Args)+old.Kwargs.Len() > 0 {
		return nil, fmt.Errorf("the arguments of %s belong in a list below it; check the indentation", calls[0].Function)
	}
	for _, c := range calls {
		if err := r.check(c); err != nil {
			return nil, err
		}
	}
	return calls, nil
}

// newStyle reads `module.function: [argument, keyword: value]`. What follows a colon only keeps two keys apart.
func newStyle(key string, arguments value.Value) call {
	function, _, _ := strings.Cut(key, ":")
	c := call{render.Call{Function: function, Kwargs: value.NewDict()}, key}
	for _, item := range state.OneOrMany(arguments) {
		if keywords, ok := item.(*value.Dict); ok {
			c.Kwargs.Update(keywords)
		} else {
			c.Args = append(c.Args, item)
		}
	}
	return c
}

func (r *run) check(c call) error {
	switch {
	case r.actors[c.Function] == nil && !isTemplateFunction(c.Function):
		return diag.Errorf(diag.UnsupportedFunction, c.Function, "the function %s is not supported", c.Function)
	case r.RunAs == "" || c.Kwargs.Has("runas"):
	case runsCommand(c.Function):
		c.Kwargs.Set("runas", r.RunAs)
	case r.RunAs != "root":
		return state.Unsupported("runas", "%s cannot run as another user", c.Function)
	}
	return nil
}

func (r *run) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	calls, err := r.calls()
	if err != nil {
		return state.Plan{}, err
	}
	if env.Host.Staged() {
		return state.Plan{}, host.ErrStaged
	}
	var plan state.Plan
	var names []string
	results := report.Changes{}
	for _, c := range calls {
		names = append(names, c.Function)
		create := r.actors[c.Function]
		if create == nil {
			env.Host.Act(c.action(env.Renderer, results))
			continue
		}
		own, err := c.act(ctx, env, create, results)
		if err != nil {
			return state.Plan{}, fmt.Errorf("%s: %w", c.Function, err)
		}
		plan.Unsure, plan.Failure = cmp.Or(plan.Unsure, own.Unsure), cmp.Or(plan.Failure, own.Failure)
	}
	plan.Comment = "Call " + strings.Join(names, ", ")
	return plan, nil
}

func (r *run) React(ctx context.Context, env *state.Env) (state.Plan, error) { return r.Plan(ctx, env) }

type wait struct{ run }

func (w *wait) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	_, err := w.calls()
	if err == nil && env.Host.Staged() {
		err = host.ErrStaged
	}
	return state.Plan{Comment: "No watched state changed"}, err
}
