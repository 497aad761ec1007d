package files

import (
	"context"
	"os"
	"slices"
	"strconv"

	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/state"
)

// Ownership is the user and group arguments of a state.
type Ownership struct {
	User  string `arg:"user,owner" doc:"The owning user, by name or number."`
	Group string `arg:"group" doc:"The owning group, by name or number."`
}

// Owner is an Ownership with its IDs. The zero value leaves the owner alone.
type Owner struct {
	names Ownership
	ids   host.Owner
}

// OwnerOf returns the owner with the given IDs.
func OwnerOf(ids host.Owner) Owner {
	return Owner{Ownership{strconv.Itoa(ids.UID), strconv.Itoa(ids.GID)}, ids}
}

// IDs returns the IDs to set, each host.Unset if there is none.
func (o Owner) IDs() host.Owner {
	if o == (Owner{}) {
		return host.NoOwner
	}
	return o.ids
}

// Resolve looks up the IDs. On a staged node, an owner that cannot be set is noted and left out.
func (o Ownership) Resolve(ctx context.Context, env *state.Env) (Owner, error) {
	uid, err := resolveID(env, "user", o.User, func() (int, error) {
		user, err := accounts.LookupUser(ctx, env.Host.View, o.User)
		return user.UID, err
	}, func(id int) bool { return id == os.Geteuid() })
	if err != nil {
		return Owner{}, err
	}
	gid, err := resolveID(env, "group", o.Group, func() (int, error) {
		group, err := accounts.LookupGroup(ctx, env.Host.View, o.Group)
		return group.GID, err
	}, func(id int) bool {
		groups, _ := os.Getgroups() // without the list, only the primary group counts
		return id == os.Getegid() || slices.Contains(groups, id)
	})
	return Owner{o, host.Owner{UID: uid, GID: gid}}, err
}

// ResolveWithGroup is Resolve, with the user's primary group if no group is given.
func (o Ownership) ResolveWithGroup(ctx context.Context, env *state.Env) (Owner, error) {
	owner, err := o.Resolve(ctx, env)
	if err != nil || o.Group != "" || owner.ids.UID == host.Unset {
		return owner, err
	}
	user, err := accounts.LookupUser(ctx, env.Host.View, o.User)
	if host.IsMissing(err) {
		return owner, nil // a number need not belong to any user
	}
	owner.names.Group, owner.ids.GID = strconv.Itoa(user.GID), user.GID
	return owner, err
}

func resolveID(env *state.Env, kind, name string, lookup func() (int, error), isOurs func(int) bool) (int, error) {
	if name == "" {
		return host.Unset, nil
	}
	id, err := strconv.Atoi(name)
	switch {
	case name == "root":
		id, err = 0, nil
	case err != nil || id < 0:
		id, err = lookup()
	}
	if env.Host.Staged() && (host.IsMissing(err) || (err == nil && os.Geteuid() != 0 && !isOurs(id))) {
		env.Note("The %s %s cannot be set in a staging root", kind, name)
		return host.Unset, nil
	}
	return id, err
}
