package environ

import (
	"context"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type itemFunc struct {
	Keys    value.Value `arg:"keys,required"`
	Default value.Value `arg:"default"`
}

func (f *itemFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	found := value.NewDict()
	for _, key := range arguments.OneOrMany(f.Keys) {
		name := value.Str(key)
		found.Set(name, f.Default)
		if text, set := env.Host.View().LookupEnv(name); set {
			found.Set(name, text)
		}
	}
	return found, nil
}

type itemsFunc struct{}

func (*itemsFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	found := value.NewDict()
	for _, variable := range env.Host.View().Environ() {
		name, text, _ := strings.Cut(variable, "=")
		found.Set(name, text)
	}
	return found, nil
}
