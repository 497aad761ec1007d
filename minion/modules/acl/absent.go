package acl

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type absent struct {
	target
	Account string `arg:"acl_name" doc:"The user or the group."`
}

func (a *absent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return a.remove(ctx, env, []string{a.Account})
}

type listAbsent struct {
	target
	Accounts []string `arg:"acl_names" doc:"The users or the groups."`
}

func (a *listAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return a.remove(ctx, env, a.Accounts)
}

func (t target) remove(ctx context.Context, env *state.Env, names []string) (state.Plan, error) {
	kind, isDefault, err := t.parseType()
	if err != nil {
		return state.Plan{}, err
	}
	var subjects []subject
	for _, name := range names {
		s, err := lookUp(ctx, env.Host.View, kind, name)
		switch {
		case host.IsMissing(err):
			env.Note("There is no account %s; give its number to remove an entry that it has left", name)
		case err != nil:
			return state.Plan{}, err
		case !s.isNamed():
			return state.Plan{}, arguments.Invalid("acl_name", "only the entry of a named user or group can be removed")
		default:
			subjects = append(subjects, s)
		}
	}
	changes := report.Changes{}
	changed, unsure, err := t.edit(env, isDefault, func(_ lists, own list, _ host.Info) {
		for _, s := range subjects {
			if had, has := own[s]; has {
				changes["old"] = t.entry(names, had.String())
				// The mask only narrows: a removal must give nobody more rights.
				limit := own[only(mask)]
				delete(own, s)
				own.widenMask()
				own[only(mask)] &= limit
			}
		}
	})
	return t.plan(changed, unsure, "Remove the entry from", changes), err
}
