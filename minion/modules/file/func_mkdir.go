package file

import (
	"context"
	"fmt"
	"path"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// folderSettings is the arguments for every folder that file.mkdir and file.makedirs make. One that exists stays as it is.
type folderSettings struct {
	User  string     `arg:"user"`
	Group string     `arg:"group"`
	Mode  state.Mode `arg:"mode"`
}

// propose reports whether the folder is new.
func (s folderSettings) propose(ctx context.Context, env *state.Env, dir string) (bool, error) {
	if info, err := env.Host.Stat(dir); err == nil && !info.IsDir() {
		return false, fmt.Errorf("%s exists, and is not a folder", dir)
	} else if !host.IsMissing(err) {
		return false, err
	}
	owner, err := files.Ownership{User: s.User, Group: s.Group}.Resolve(ctx, env)
	if err == nil {
		err = files.MakeParents(env, dir, true, owner, s.Mode)
	}
	if err != nil {
		return false, err
	}
	return true, env.Host.Propose(host.MakeDir{Path: dir, Mode: files.FolderMode(env, dir, s.Mode), Owner: owner.IDs()})
}

type mkdirFunc struct {
	hostfunc.ReturnsTrue
	Path string `arg:"dir_path,required"`
	folderSettings
}

func (f *mkdirFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	dir, err := files.Path(ctx, env, "dir_path", f.Path)
	if err == nil {
		_, err = f.propose(ctx, env, dir)
	}
	return state.Plan{}, err
}

// makeDirsFunc takes the last element of its path for a file, unless a slash follows it.
type makeDirsFunc struct {
	textPath
	folderSettings

	answer value.Value
}

func (f *makeDirsFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	dir, err := files.Path(ctx, env, "path", f.Path)
	if err != nil {
		return state.Plan{}, err
	}
	if !strings.HasSuffix(f.Path, "/") {
		dir = path.Dir(dir)
	}
	isNew, err := f.propose(ctx, env, dir)
	if !isNew {
		f.answer = "Directory '" + dir + "' already exists"
	}
	return state.Plan{}, err
}

func (f *makeDirsFunc) Result(context.Context, *host.Live) (value.Value, error) { return f.answer, nil }
