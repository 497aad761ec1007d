package file

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type readFunc struct{ scalarPath }

func (f *readFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	name, err := f.expanded(ctx, env)
	if err != nil {
		return nil, err
	}
	return env.Host.View().ReadFile(name)
}
