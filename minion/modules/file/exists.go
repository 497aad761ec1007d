package file

import (
	"context"
	"fmt"

	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// assertion is file.exists and file.missing.
type assertion struct {
	Name   string `arg:"name" doc:"The absolute path."`
	exists bool
}

func (a *assertion) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name, err := files.Path(ctx, env, "name", a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	_, err = env.Host.Stat(name)
	switch {
	case err == nil && a.exists:
		return state.Plan{Comment: name + " exists"}, nil
	case err == nil:
		return state.Plan{}, fmt.Errorf("%s exists", name)
	case !host.IsMissing(err):
		return state.Plan{}, err
	case a.exists:
		return state.Plan{}, state.Missing("%s does not exist", name)
	}
	return state.Plan{Comment: name + " does not exist", Unsure: env.MayCreate(name)}, nil
}
