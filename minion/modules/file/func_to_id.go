package file

import (
	"context"
	"os"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/accounts"
)

type userToUIDFunc struct {
	User value.Value `arg:"user,required"`
}

func (f *userToUIDFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	switch f.User.(type) {
	case nil:
		return os.Geteuid(), nil
	case int:
		return f.User, nil
	}
	user, err := accounts.LookupUser(ctx, env.Host.View(), value.Str(f.User))
	return idOrNothing(user.UID, err)
}

type groupToGIDFunc struct {
	Group value.Value `arg:"group,required"`
}

func (f *groupToGIDFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	switch f.Group.(type) {
	case nil:
		return "", nil
	case int:
		return f.Group, nil
	}
	group, err := accounts.LookupGroup(ctx, env.Host.View(), value.Str(f.Group))
	return idOrNothing(group.GID, err)
}

// idOrNothing has Salt's empty text for an account that does not exist, or has no number yet.
func idOrNothing(id int, err error) (value.Value, error) {
	if host.IsMissing(err) || id == accounts.Unassigned {
		return "", nil
	}
	return id, err
}
