package supervisord

import (
	"context"
	"slices"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type statusFunc struct{ program }

func (f *statusFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	all, err := status(ctx, env.Host.View(), f.control(env.Host.View()))
	if f.Name != "" && f.Name != "all" {
		all = f.own(all)
	}
	states := value.NewDict()
	for _, one := range all {
		states.Set(one.name, value.NewDict("state", one.state, "reason", one.reason))
	}
	return states, err
}

type statusBoolFunc struct {
	Name     string `arg:"name,required"`
	Expected string `arg:"expected_state"`
	connection
}

func (f *statusBoolFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	all, err := status(ctx, env.Host.View(), f.control(env.Host.View()))
	return slices.ContainsFunc(all, func(one process) bool { return one.name == f.Name && (f.Expected == "" || one.state == f.Expected) }), err
}
