package file

import (
	"context"

	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

type removeFunc struct {
	hostfunc.ReturnsTrue
	Path string `arg:"path"`
}

func (f *removeFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return (&absent{Name: f.Path}).Plan(ctx, env)
}
