package file

import (
	"context"
	"errors"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type readLinkFunc struct {
	textPath
	Canonical bool `arg:"canonicalize"`
}

func (f *readLinkFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	name, err := expandHome(ctx, env, f.Path)
	if err != nil {
		return nil, err
	}
	info, err := env.Host.View().Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.IsLink():
		return nil, errors.New(name + " is not a link")
	case f.Canonical:
		return env.Host.View().Resolve(name)
	}
	return info.Target, nil
}
