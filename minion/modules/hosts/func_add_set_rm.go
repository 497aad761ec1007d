package hosts

import (
	"context"

	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

// These do what the states host.present, host.absent and host.only do.
type (
	addHostFunc struct {
		hostfunc.ReturnsTrue
		Address string `arg:"ip,required"`
		Name    string `arg:"alias,required"`
	}
	removeHostFunc addHostFunc
	setHostFunc    addHostFunc
)

func (f *addHostFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return (&present{absent: absent{f.Name, []string{f.Address}}}).Plan(ctx, env)
}

func (f *removeHostFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return (&absent{f.Name, []string{f.Address}}).Plan(ctx, env)
}

func (f *setHostFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return (&only{f.Address, []string{f.Name}}).Plan(ctx, env)
}
