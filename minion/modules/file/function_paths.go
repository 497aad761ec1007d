package file

import (
	"context"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// expandHome replaces the ~ at the start of a function's path. As in Python, that of a user who does not exist stays.
func expandHome(ctx context.Context, env *hostfunc.Env, name string) (string, error) {
	if !strings.HasPrefix(name, "~") {
		return name, nil
	}
	expanded, err := files.Path(ctx, &state.Env{Host: &host.Draft{View: env.Host.View()}}, "path", name)
	if host.IsMissing(err) {
		return name, nil
	}
	return expanded, err
}

// scalarPath is the argument of a function that takes a path alone, which may also be a number.
type scalarPath struct {
	Path value.Value `arg:"path,required"`
}

func (s scalarPath) expanded(ctx context.Context, env *hostfunc.Env) (string, error) {
	name, err := arguments.Scalar(s.Path)
	if err != nil {
		return "", err
	}
	return expandHome(ctx, env, name)
}

// textPath is the first argument of the other functions that read a path.
type textPath struct {
	Path string `arg:"path,required"`
}

// text returns the text of the file.
func (t textPath) text(ctx context.Context, env *hostfunc.Env) (string, error) {
	name, err := expandHome(ctx, env, t.Path)
	if err != nil {
		return "", err
	}
	return env.Host.View().ReadFile(name)
}
