package file

import (
	"context"
	"fmt"

	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// endpoints is the arguments of the functions file.copy and file.rename. Unlike the states, they replace a file, and a folder never.
type endpoints struct {
	hostfunc.ReturnsTrue
	From string `arg:"src,required"`
	To   string `arg:"dst,required"`
}

// check returns the clean paths, and describes the source.
func (e endpoints) check(ctx context.Context, env *state.Env, stat func(string) (host.Info, error)) (from, to string, info host.Info, err error) {
	if from, err = files.Path(ctx, env, "src", e.From); err != nil {
		return "", "", info, err
	}
	if to, err = files.Path(ctx, env, "dst", e.To); err != nil {
		return "", "", info, err
	}
	if info, err = stat(from); err != nil {
		return "", "", info, err
	}
	if existing, err := stat(to); err == nil && (existing.IsDir() || info.IsDir()) {
		return "", "", info, fmt.Errorf("%s exists, and only a file can replace a file", to)
	}
	return from, to, info, nil
}

type copyFunc struct{ endpoints }

func (f *copyFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	from, to, info, err := f.check(ctx, env, env.Host.Stat)
	if err != nil {
		return state.Plan{}, err
	}
	if !info.IsFile() {
		return state.Plan{}, fmt.Errorf("%s is not a file; the state file.copy copies a folder", from)
	}
	content, err := env.Host.Open(from)
	if err == nil {
		_, err = files.Put(env, files.Spec{Path: to, Owner: files.OwnerOf(info.Owner), Mode: files.Mode(info.Mode), HideDiff: true}, content)
	}
	return state.Plan{}, err
}

type renameFunc struct{ endpoints }

func (f *renameFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	from, to, _, err := f.check(ctx, env, env.Host.Lstat)
	if err != nil {
		return state.Plan{}, err
	}
	return (&rename{transfer{Name: to, Source: from, Force: true}}).Plan(ctx, env)
}
