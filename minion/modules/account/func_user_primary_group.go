package account

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/accounts"
)

type primaryGroupFunc struct {
	Name value.Value `arg:"name,required"`
}

func (f *primaryGroupFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	user, err := accounts.LookupUser(ctx, env.Host.View(), value.Str(f.Name))
	if err != nil {
		return nil, err
	}
	group, err := accounts.LookupGroup(ctx, env.Host.View(), value.Str(user.GID))
	return group.Name, err
}
