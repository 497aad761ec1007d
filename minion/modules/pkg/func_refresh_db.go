package pkg

import (
	"context"

	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

type refreshFunc struct{ hostfunc.ReturnsTrue }

func (*refreshFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	manager, err := ChooseManager(env.Host.View, env.Renderer.Node().Grains, "")
	if err != nil {
		return state.Plan{}, err
	}
	return state.Plan{}, manager.Refresh(env, func(string) bool { return true })
}
