package account

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/accounts"
)

type groupInfoFunc struct {
	Name value.Value `arg:"name,required"`
}

func (f *groupInfoFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	name := value.Str(f.Name)
	group, err := accounts.LookupGroup(ctx, env.Host.View(), name)
	if host.IsMissing(err) || (err == nil && group.Name != name) {
		return value.NewDict(), nil
	}
	return value.NewDict("name", name, "passwd", "x", "gid", group.GID, "members", value.Strings(group.Members)), err
}
