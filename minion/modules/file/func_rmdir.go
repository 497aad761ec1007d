package file

import (
	"context"
	"fmt"

	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

type rmdirFunc struct {
	hostfunc.ReturnsTrue
	textPath
}

func (f *rmdirFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	dir, err := files.Path(ctx, env, "path", f.Path)
	if err != nil {
		return state.Plan{}, err
	}
	if info, err := env.Host.Lstat(dir); err == nil && !info.IsDir() {
		return state.Plan{}, fmt.Errorf("%s is not a folder", dir)
	}
	names, err := env.Host.ReadDir(dir)
	if err != nil {
		return state.Plan{}, err
	}
	if len(names) > 0 {
		return state.Plan{}, fmt.Errorf("%s is not empty; file.remove removes a whole folder", dir)
	}
	// A Remove step would also take whatever has been put there since.
	env.Host.Act(host.Action{Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		return host.Outcome{}, live.Must(ctx, process.Command{Argv: []string{"rmdir", "--", dir}})
	}})
	return state.Plan{}, env.Host.RefuseUnsafeLinks(dir)
}
