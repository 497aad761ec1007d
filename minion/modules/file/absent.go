package file

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type absent struct {
	Name string `arg:"name" doc:"The absolute path."`
}

func (a *absent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	path, err := files.Path(ctx, env, "name", a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	err = env.Host.Propose(host.Remove{Path: path})
	if host.IsMissing(err) {
		return state.Plan{Comment: path + " is not present", Unsure: env.MayCreate(path)}, nil
	}
	return state.Plan{Comment: "Remove " + path, Changes: report.Changes{"removed": path}}, err
}
