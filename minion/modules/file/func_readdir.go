package file

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type readDirFunc struct{ scalarPath }

func (f *readDirFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	name, err := f.expanded(ctx, env)
	if err != nil {
		return nil, err
	}
	names, err := env.Host.View().ReadDir(name)
	return value.Strings(append([]string{".", ".."}, names...)), err
}
