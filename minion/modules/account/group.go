package account

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/base/sets"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/state"
)

type groupPresent struct {
	Name      string   `arg:"name,required" doc:"The group."`
	GID       *int     `arg:"gid" doc:"Its number; by default the system picks one."`
	System    bool     `arg:"system" doc:"Pick a new group's number from the range for system accounts."`
	NonUnique bool     `arg:"non_unique" doc:"Allow a number that another group has."`
	Members   []string `arg:"members" doc:"All of its members."`
	AddUsers  []string `arg:"addusers" doc:"Users that must be members."`
	DelUsers  []string `arg:"delusers" doc:"Users that must not be members."`
}

func (g *groupPresent) check() error {
	if g.Members != nil && len(g.AddUsers)+len(g.DelUsers) > 0 {
		return arguments.Invalid("members", "give either members, or addusers and delusers")
	}
	if len(sets.Without(g.AddUsers, g.DelUsers...)) != len(g.AddUsers) {
		return arguments.Invalid("delusers", "a user is in addusers too")
	}
	return errors.Join(checkNames("name", g.Name), checkID("gid", g.GID), checkNames("members", g.Members...), checkNames("addusers", g.AddUsers...))
}

func (g *groupPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := g.check(); err != nil {
		return state.Plan{}, err
	}
	old, err := found(accounts.LookupGroup(ctx, env.Host.View, g.Name))
	if err != nil {
		return state.Plan{}, err
	}
	w, now := newWork(), accounts.Group{Name: g.Name, GID: accounts.Unassigned}
	argv := []string{"groupmod"}
	if old != nil {
		now = *old
	} else {
		w.changes["name"], argv = g.Name, []string{"groupadd"}
		if g.System {
			argv = append(argv, "--system")
		}
	}
	if g.GID != nil && *g.GID != now.GID {
		other, err := found(accounts.LookupGroup(ctx, env.Host.View, strconv.Itoa(*g.GID)))
		switch {
		case err != nil:
			return state.Plan{}, err
		case other != nil && !g.NonUnique:
			return state.Plan{}, arguments.Invalid("gid", "%d belongs to the group %s", *g.GID, other.Name)
		case other != nil:
			argv = append(argv, "--non-unique")
		}
		now.GID, w.changes["gid"], argv = *g.GID, *g.GID, append(argv, "--gid", strconv.Itoa(*g.GID))
	}
	if len(w.changes) > 0 {
		w.run(g.Name, argv...)
	}
	if err := g.planMembers(ctx, env, w, &now); err != nil {
		return state.Plan{}, err
	}
	w.propose(env, func(facts host.Facts) { predictGroup(facts, old, &now) })
	return w.plan(env, "group "+g.Name, old != nil), nil
}

func (g *groupPresent) planMembers(ctx context.Context, env *state.Env, w *work, group *accounts.Group) error {
	wanted := asSet(sets.Without(group.Members, g.DelUsers...), g.AddUsers)
	if g.Members != nil {
		wanted = asSet(g.Members)
	}
	if slices.Equal(wanted, asSet(group.Members)) {
		return nil
	}
	// One at a time: setting the whole list fails if a member that stays is no longer a user.
	for _, name := range sets.Without(wanted, group.Members...) {
		if _, err := accounts.LookupUser(ctx, env.Host.View, name); err != nil {
			return err
		}
		w.run(g.Name, "gpasswd", "--add="+name)
	}
	for _, name := range sets.Without(asSet(group.Members), wanted...) {
		w.run(g.Name, "gpasswd", "--delete="+name)
	}
	group.Members, w.changes["members"] = wanted, wanted
	return nil
}

type groupAbsent struct {
	Name string `arg:"name,required" doc:"The group."`
}

func (g *groupAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := checkNames("name", g.Name); err != nil {
		return state.Plan{}, err
	}
	old, err := found(accounts.LookupGroup(ctx, env.Host.View, g.Name))
	if err != nil || old == nil {
		return absent(env, "group "+g.Name), err
	}
	if users, err := primaryOf(ctx, env.Host.View, *old); err != nil {
		return state.Plan{}, err
	} else if len(users) > 0 {
		return state.Plan{}, fmt.Errorf("%s is the primary group of %s", g.Name, strings.Join(users, ", "))
	}
	w := newWork()
	w.changes[g.Name] = "removed"
	w.run(g.Name, "groupdel")
	w.propose(env, func(facts host.Facts) { predictGroup(facts, old, nil) })
	return state.Plan{Comment: "Remove the group " + g.Name, Changes: w.changes}, nil
}
