package mount

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type isMountedFunc struct {
	Name string `arg:"name,required"`
}

func (f *isMountedFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	mounted, err := activeAt(env.Host.View(), f.Name)
	if host.IsMissing(err) {
		return false, nil
	}
	return mounted != nil, err
}
