package service

import (
	"context"

	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
)

type systemctlReloadFunc struct{ hostfunc.ReturnsTrue }

func (*systemctlReloadFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	env.Host.Act(systemd.ReloadAction())
	return state.Plan{}, nil
}
