package account

import (
	"context"
	"fmt"
	"strings"

	"kmaster/internal/base/sets"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/state"
)

type userAbsent struct {
	Name  string `arg:"name,required" doc:"The user."`
	Purge bool   `arg:"purge" doc:"Delete the home folder and the mail spool too."`
	Force bool   `arg:"force" doc:"Remove the user even while it has processes."`
}

func (u *userAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := checkNames("name", u.Name); err != nil {
		return state.Plan{}, err
	}
	view := env.Host.View
	old, err := found(accounts.LookupUser(ctx, view, u.Name))
	if err != nil || old == nil {
		return absent(env, "user "+u.Name), err
	}
	groups, err := listAll(ctx, view, "group", accounts.LookupGroup)
	if err != nil {
		return state.Plan{}, err
	}
	own, err := u.ownGroup(ctx, view, *old)
	if err != nil {
		return state.Plan{}, err
	}
	w, argv := newWork(), []string{"userdel"}
	w.changes[u.Name] = "removed"
	if own != nil {
		w.changes[u.Name+" group"] = "removed"
	}
	if u.Force {
		argv = append(argv, "--force")
	}
	if u.Purge {
		if err := purgeHome(env, *old); err != nil {
			return state.Plan{}, err
		}
		argv = append(argv, "--remove")
	}
	w.run(u.Name, argv...)
	w.propose(env, func(facts host.Facts) {
		predictUser(facts, old, nil)
		predictMembership(facts, groups, u.Name, nil)
		predictGroup(facts, own, nil)
	})
	return state.Plan{Comment: "Remove the user " + u.Name, Changes: w.changes}, nil
}

// purgeHome shows a dry run that the home goes. With --force, userdel would also delete one such as /bin or /,
// which is the home of many system accounts and not theirs.
func purgeHome(env *state.Env, user accounts.User) error {
	info, err := env.Host.Lstat(user.Home)
	switch {
	case host.IsMissing(err):
		return nil
	case err != nil:
		return err
	case info.Owner.UID != user.UID:
		return fmt.Errorf("cannot purge %s: it does not belong to %s", user.Home, user.Name)
	case env.DryRun:
		return env.Host.Propose(host.Remove{Path: user.Home})
	}
	return nil
}

// ownGroup returns the group that userdel removes along with the user, if there is one.
func (u *userAbsent) ownGroup(ctx context.Context, view host.View, user accounts.User) (*accounts.Group, error) {
	setting, err := loginDefault(view, "USERGROUPS_ENAB")
	if err != nil || !strings.EqualFold(setting, "yes") {
		return nil, err
	}
	group, err := found(accounts.LookupGroup(ctx, view, user.Name))
	if err != nil || group == nil || group.GID != user.GID || len(sets.Without(group.Members, user.Name)) > 0 {
		return nil, err
	}
	if others, err := primaryOf(ctx, view, *group); err != nil || (len(sets.Without(others, user.Name)) > 0 && !u.Force) {
		return nil, err
	}
	return group, nil
}
