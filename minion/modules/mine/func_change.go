package mine

import (
	"context"
	"errors"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

// propose proposes a change of the mine. It works on a staged node too, where the functions read its folder.
func propose(env *state.Env, comment string, harmless bool, change func(context.Context) (bool, error)) state.Plan {
	env.Host.Act(host.Action{Remote: true, Harmless: harmless, Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		changed, err := change(ctx)
		return host.Outcome{Unchanged: !changed}, err
	}})
	return state.Plan{Comment: comment}
}

func proposeSend(env *state.Env, definitions []mine.Definition, clearFirst bool) (state.Plan, error) {
	for _, d := range definitions {
		given := value.NewList(d.Name, d.Allow.Target, value.NewList(d.Args.Positional...), d.Args.Keywords)
		if env.Renderer.Discloses(given, env.Sensitive()) {
			return state.Plan{}, errors.New("the arguments hold a secret or are made from one, and the mine cannot hold a secret")
		}
		if err := d.Allow.Check(); err != nil {
			return state.Plan{}, err
		}
		if env.Mine == nil {
			continue
		}
		if err := env.Mine.Check(d); err != nil {
			return state.Plan{}, err
		}
	}
	return propose(env, "Publish in the mine", false, func(ctx context.Context) (bool, error) {
		return env.Mine.Send(ctx, env.Renderer.Node().Grains, definitions, clearFirst)
	}), nil
}

type updateFunc struct {
	hostfunc.ReturnsTrue
	Clear     bool        `arg:"clear"`
	Functions value.Value `arg:"mine_functions"`
}

func (f *updateFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	if !value.Truth(f.Functions) {
		return propose(env, "Refresh the mine", !f.Clear, func(ctx context.Context) (bool, error) {
			return env.Mine.Refresh(ctx, env.Renderer.Node().Grains, f.Clear)
		}), nil
	}
	declared := f.Functions
	if names, isList := value.AsSequence(declared); isList {
		mapping := value.NewDict()
		for _, name := range names {
			mapping.Set(value.Str(name), nil)
		}
		declared = mapping
	}
	published, err := mine.PublishedBy(value.NewDict("mine_functions", declared))
	if err != nil {
		return state.Plan{}, err
	}
	return proposeSend(env, published.Definitions(), f.Clear)
}

type sendFunc struct {
	hostfunc.ReturnsTrue
	Name     string        `arg:"name"`
	OldName  string        `arg:"func"`
	Args     []value.Value `arg:"*"`
	Keywords *value.Dict   `arg:"**"`
}

func (f *sendFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	if (f.Name == "") == (f.OldName == "") {
		return state.Plan{}, arguments.Invalid("name", "give the name to publish under, once")
	}
	return proposeSend(env, []mine.Definition{mine.Define(f.Name+f.OldName, f.Args, f.Keywords)}, false)
}

type deleteFunc struct {
	hostfunc.ReturnsTrue
	Name string `arg:"fun,required"`
}

func (f *deleteFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	if f.Name == "" || mine.IsReserved(f.Name) || env.Renderer.Discloses(f.Name, false) {
		return state.Plan{}, arguments.Invalid("fun", "a node publishes nothing under that name")
	}
	return propose(env, "Delete from the mine", false, func(ctx context.Context) (bool, error) { return env.Mine.Delete(ctx, f.Name) }), nil
}

type flushFunc struct{ hostfunc.ReturnsTrue }

func (*flushFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	return propose(env, "Empty the node's mine", false, func(ctx context.Context) (bool, error) { return env.Mine.Flush(ctx) }), nil
}
