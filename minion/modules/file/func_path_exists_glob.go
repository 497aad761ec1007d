package file

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type globFunc struct {
	Pattern value.Value `arg:"path,required"`
}

func (f *globFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	pattern, err := expandHome(ctx, env, value.Str(f.Pattern))
	if err != nil {
		return nil, err
	}
	for range matchingPaths(env.Host.View(), pattern) {
		return true, nil
	}
	return false, nil
}
