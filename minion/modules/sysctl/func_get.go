package sysctl

import (
	"context"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type getFunc struct {
	Name value.Value `arg:"name,required"`
}

func (f *getFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	view := env.Host.View()
	if view.Staged() {
		return nil, host.ErrStaged
	}
	text, err := view.ReadFile(Path(value.Str(f.Name)))
	return strings.TrimSpace(text), err
}
