package account

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type listGroupsFunc struct {
	Name value.Value `arg:"name,required"`
}

func (f *listGroupsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	info, err := describeUser(ctx, env.Host, value.Str(f.Name))
	if groups, exists := info.Lookup("groups"); exists {
		return groups, err
	}
	return value.NewList(), err
}
