package network

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type fqdnFunc struct{}

func (*fqdnFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	return env.Grains.Get("fqdn"), nil
}
