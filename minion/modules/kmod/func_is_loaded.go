package kmod

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type isLoadedFunc struct {
	Module string `arg:"mod,required"`
}

func (f *isLoadedFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	if predicted, known := host.Fact[bool](env.Host.View(), loadedKey(canonical(f.Module))); known {
		return predicted, nil
	}
	users, err := loadedModules(env.Host.View())
	_, loaded := users[canonical(f.Module)]
	return loaded, err
}
