package file

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type removeFunc struct {
	Path string `arg:"path"`

	found bool
}

func (f *removeFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	plan, err := (&absent{Name: f.Path}).Plan(ctx, env)
	f.found = len(plan.Changes) > 0
	return plan, err
}

func (f *removeFunc) Result(context.Context, *host.Live) (value.Value, error) { return f.found, nil }
