package account

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/accounts"
)

type userInfoFunc struct {
	Name value.Value `arg:"name,required"`
}

func (f *userInfoFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	return describeUser(ctx, env.Host, value.Str(f.Name))
}

// describeUser returns an empty mapping for a user who does not exist.
func describeUser(ctx context.Context, machine *host.Host, name string) (*value.Dict, error) {
	user, err := accounts.LookupUser(ctx, machine.View(), name)
	if host.IsMissing(err) || (err == nil && user.Name != name) {
		return value.NewDict(), nil
	} else if err != nil {
		return nil, err
	}
	groups, err := namesIn(ctx, machine, "group", func(fields []string) bool {
		return fields[2] == value.Str(user.GID) || slices.Contains(strings.Split(fields[3], ","), name)
	})
	gecos := append(strings.SplitN(user.Gecos, ",", 5), "", "", "", "")
	return value.NewDict(
		"gid", user.GID, "groups", value.Strings(groups), "home", user.Home, "name", name, "passwd", "x", "shell", user.Shell, "uid", user.UID,
		"fullname", gecos[0], "roomnumber", gecos[1], "workphone", gecos[2], "homephone", gecos[3], "other", gecos[4],
	), err
}
