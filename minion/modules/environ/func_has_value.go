package environ

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type hasValueFunc struct {
	Key    string      `arg:"key,required"`
	Wanted value.Value `arg:"value"`
}

func (f *hasValueFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	text, set := env.Host.View().LookupEnv(f.Key)
	return set && (f.Wanted == nil || value.Equal(f.Wanted, text)), nil
}
