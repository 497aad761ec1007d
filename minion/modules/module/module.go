// Package module has the states that call one of Salt's execution functions.
package module

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

// Definitions lists the module functions. They may call any function of the registry.
func Definitions(functions funcs.Registry) []state.Definition {
	define := func(name, summary string, create func() state.Function) state.Definition {
		return state.Definition{
			Name: "module." + name, Summary: summary, New: create, Reach: state.FilesAndSystem, Unsupported: []string{"returner"},
			Traits: state.Traits{Subject: state.Call, Kind: state.Acts, IgnoresUnknown: true},
		}
	}
	waiting := func() state.Function { return &wait{run{functions: functions}} }
	return []state.Definition{
		define("run", "Calls the function in name with the other arguments, or each argument that is named like a function.",
			func() state.Function { return &run{functions: functions} }),
		define("wait", "Calls a function when a watched state changes.", waiting),
		define("watch", "The same as module.wait.", waiting),
	}
}

type run struct {
	Name     string      `arg:"name" doc:"The function, unless other arguments name functions."`
	MName    value.Value `arg:"m_name" doc:"The function's own argument name; the prefix m_ works for any argument."`
	MNames   value.Value `arg:"m_names" doc:"The function's own argument names."`
	MFun     value.Value `arg:"m_fun" doc:"The function's own argument fun."`
	MState   value.Value `arg:"m_state" doc:"The function's own argument state."`
	MSaltEnv value.Value `arg:"m_saltenv" doc:"The function's own argument saltenv."`
	Args     value.Value `arg:"args" doc:"A list of positional arguments."`
	Kwargs   *value.Dict `arg:"kwargs" doc:"A mapping of further arguments."`
	RunAs    string      `arg:"runas" doc:"The user that cmd functions and guards run as."`
	Umask    state.Mode  `arg:"umask" doc:"The umask for cmd functions, guards and new files."`

	functions funcs.Registry
	extra     *value.Dict
}

// call is one function to call, and the key under which the changes have its result.
type call struct {
	render.Call
	key        string
	definition *funcs.Definition
	changer    hostfunc.Changer // nil unless the function changes the host
	inPython   bool
}

// TakeExtra implements state.ExtraTaker.
func (r *run) TakeExtra(extra *value.Dict) bool {
	r.extra = extra
	return true
}

// calls reads either of Salt's two styles.
func (r *run) calls(env *state.Env) ([]call, error) {
	old := render.Call{Function: r.Name, Args: arguments.OneOrMany(r.Args), Kwargs: r.Kwargs.Copy()}
	for name, v := range value.NewDict("name", r.MName, "names", r.MNames, "fun", r.MFun, "state", r.MState, "saltenv", r.MSaltEnv).All() {
		if v != nil {
			old.Kwargs.Set(name, v)
		}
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
		calls = []call{{Call: old, key: "ret"}}
	} else if len(old.Args)+old.Kwargs.Len() > 0 {
		return nil, fmt.Errorf("the arguments of %s belong in a list below it; check the indentation", calls[0].Function)
	}
	for i := range calls {
		if err := r.prepare(env, &calls[i]); err != nil {
			return nil, err
		}
	}
	return calls, nil
}

// newStyle reads `module.function: [argument, keyword: value]`.
func newStyle(key string, args value.Value) call {
	c := call{Call: render.Call{Function: functionIn(key), Kwargs: value.NewDict()}, key: key}
	for _, item := range arguments.OneOrMany(args) {
		if keywords, ok := item.(*value.Dict); ok {
			c.Kwargs.Update(keywords)
		} else {
			c.Args = append(c.Args, item)
		}
	}
	return c
}

// functionIn returns the function that a key names. What follows a colon only keeps two keys apart.
func functionIn(key string) string {
	function, _, _ := strings.Cut(key, ":")
	return function
}

// prepare finds a call's function, and gives it what the state says for all of them.
func (r *run) prepare(env *state.Env, c *call) (err error) {
	if c.inPython, err = env.Renderer.InPython(c.Function); err != nil {
		return err
	}
	c.definition = r.functions.Lookup(c.Function)
	switch {
	case c.definition == nil || c.inPython:
		if has, _ := env.Renderer.Has(c.Function); !has { // offline, it has what the tree's Python defines
			return env.Renderer.UnknownFunction(c.Function)
		}
		if r.RunAs != "" && r.RunAs != "root" {
			return arguments.Unsupported("runas", "%s cannot run as another user", c.Function)
		}
		c.definition = &funcs.Definition{Name: c.Function, Effect: funcs.RunsCommand}
	case c.definition.Effect == funcs.RunsCommand:
		shared := value.NewDict("timeout", 0) // the state's limit holds, and not the shorter one of templates
		if r.RunAs != "" {
			shared.Set("runas", r.RunAs)
		}
		if r.Umask.Given {
			shared.Set("umask", state.Octal(r.Umask.Bits))
		}
		shared.Update(c.Kwargs)
		c.Kwargs = shared
	case r.RunAs != "" && r.RunAs != "root":
		return arguments.Unsupported("runas", "%s cannot run as another user", c.Function)
	case c.definition.Effect == funcs.ChangesHost:
		function, err := c.definition.Bind(c.Args, c.Kwargs)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Function, err)
		}
		c.changer = function.(hostfunc.Changer)
	}
	return nil
}

// RunsCommand implements state.CommandRunner: the state names a function whose answer is only for root.
func (r *run) RunsCommand() bool {
	return slices.ContainsFunc(append(r.extra.Keys(), r.Name), func(key value.Value) bool {
		name := functionIn(value.Str(key))
		d := r.functions.Lookup(name)
		return d == nil && strings.Contains(name, ".") || d != nil && d.Private // nothing tells what Python has read
	})
}

func (r *run) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	calls, err := r.calls(env)
	if err != nil {
		return state.Plan{}, err
	}
	if env.Host.Staged() {
		return state.Plan{}, host.ErrStaged
	}
	return (&sequence{calls: calls}).plan(ctx, env)
}

func (r *run) React(ctx context.Context, env *state.Env) (state.Plan, error) { return r.Plan(ctx, env) }

type wait struct{ run }

func (w *wait) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	_, err := w.calls(env)
	if err == nil && env.Host.Staged() {
		err = host.ErrStaged
	}
	return state.Plan{Comment: "No watched state changed"}, err
}
