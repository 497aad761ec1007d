package status

import (
	"context"
	"runtime"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type nprocFunc struct{}

func (*nprocFunc) Read(context.Context, *hostfunc.Env) (value.Value, error) {
	return runtime.NumCPU(), nil
}
