package cmd

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type hasExecFunc struct{ whichFunc }

func (f *hasExecFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	found, err := f.whichFunc.Read(ctx, env)
	return found != nil, err
}
