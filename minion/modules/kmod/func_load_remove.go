package kmod

import (
	"context"
	"maps"
	"slices"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// oneModule is the arguments of kmod.load and kmod.remove.
type oneModule struct {
	Module  string `arg:"mod,required"`
	Persist bool   `arg:"persist"`

	changed []string
}

func (m *oneModule) planAs(ctx context.Context, env *state.Env, function state.Function) (state.Plan, error) {
	plan, err := function.Plan(ctx, env)
	m.changed = slices.Sorted(maps.Keys(plan.Changes))
	return plan, err
}

func (m *oneModule) Result(context.Context, *host.Live) (value.Value, error) {
	return value.Strings(m.changed), nil
}

type loadFunc struct{ oneModule }

func (f *loadFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return f.planAs(ctx, env, &present{selection{Name: f.Module}, f.Persist})
}

type removeFunc struct {
	oneModule
	Comment bool `arg:"comment"`
}

func (f *removeFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return f.planAs(ctx, env, &absent{selection{Name: f.Module}, f.Persist, f.Comment})
}
