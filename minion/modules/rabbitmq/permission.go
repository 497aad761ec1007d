package rabbitmq

import (
	"context"
	"errors"
	"slices"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

// patterns are the regular expressions for what a user may do in a virtual host.
type patterns struct{ Configure, Write, Read string }

func (p patterns) describe() map[string]any {
	return map[string]any{"configure": p.Configure, "write": p.Write, "read": p.Read}
}

// permission has the user or the virtual host, whichever was not asked about.
type permission struct {
	User, Vhost string
	patterns
}

func permissionsKey(user string) key { return key{"permissions", user} }

func (b broker) permissions(ctx context.Context, user string) ([]permission, error) {
	return list[permission](ctx, b, permissionsKey(user), "list_user_permissions", user)
}

// permissionList is the argument perms.
type permissionList []permission

// UnmarshalValue implements arguments.Unmarshaler.
func (l *permissionList) UnmarshalValue(v value.Value) error {
	wrong := errors.New("want a list of mappings from a virtual host to three patterns: configure, write and read")
	for _, item := range arguments.OneOrMany(v) {
		byVhost, isMapping := item.(*value.Dict)
		if !isMapping {
			return wrong
		}
		for name, given := range byVhost.All() {
			texts, err := arguments.Scalars(given)
			if err != nil || len(texts) != 3 {
				return wrong
			}
			_, others := find(*l, func(p permission) bool { return p.Vhost == value.Str(name) }) // the last one counts
			*l = slices.Concat(others, []permission{{Vhost: value.Str(name), patterns: patterns{texts[0], texts[1], texts[2]}}})
		}
	}
	return nil
}
