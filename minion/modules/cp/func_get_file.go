package cp

import (
	"context"
	"path"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

type getFileFunc struct {
	URL         string `arg:"path,required"`
	Destination string `arg:"dest,required"`
	MakeDirs    bool   `arg:"makedirs"`

	written string
}

// Plan fails for a missing source or folder, where Salt returns an empty text or False.
func (f *getFileFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if !strings.HasPrefix(f.URL, "salt://") {
		return state.Plan{}, arguments.Invalid("path", "it must start with salt://")
	}
	name, err := files.Absolute("dest", f.Destination)
	if err != nil {
		return state.Plan{}, err
	}
	if info, err := env.Host.Stat(name); (err == nil && info.IsDir()) || strings.HasSuffix(f.Destination, "/") {
		file, _, _ := strings.Cut(f.URL, "?")
		name = path.Join(name, path.Base(file))
	}
	found, err := source.Spec{Source: f.URL}.Find(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	f.written = name
	changes, err := files.Put(env, files.Spec{Path: name, MakeDirs: f.MakeDirs, HideDiff: true}, found.Content)
	return state.Plan{Changes: changes}, err
}

func (f *getFileFunc) Result(context.Context, *host.Live) (value.Value, error) { return f.written, nil }
