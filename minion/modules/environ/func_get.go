package environ

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type getFunc struct {
	Key     string      `arg:"key,required"`
	Default value.Value `arg:"default"`
}

func (f *getFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	if text, set := env.Host.View().LookupEnv(f.Key); set {
		return text, nil
	}
	return f.Default, nil
}
