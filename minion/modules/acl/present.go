package acl

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// grant is the arguments that both states have which give rights.
type grant struct {
	target
	Perms string `arg:"perms" doc:"The rights, such as rw, r-x or 5. X is x for a folder, and for a file that anybody may run."`
	Force bool   `arg:"force" doc:"When a path needs a change, first remove all its other entries and defaults."`
}

type present struct {
	grant
	Account string `arg:"acl_name" doc:"The user or the group; by default the path's own."`
}

func (p *present) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return p.give(ctx, env, []string{p.Account}, false)
}

type listPresent struct {
	grant
	Accounts []string `arg:"acl_names" doc:"The users or the groups. With force, no other of that type keeps an entry."`
}

func (p *listPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return p.give(ctx, env, p.Accounts, p.Force)
}

var permsForm = regexp.MustCompile(`^([0-7]|[rwxX-]+)$`)

func (g grant) rightsFor(info host.Info) (r rights) {
	if digit := g.Perms[0]; digit >= '0' && digit <= '7' {
		return rights(digit - '0')
	}
	for i, letter := range "rwx" {
		if strings.ContainsRune(g.Perms, letter) {
			r |= 4 >> i
		}
	}
	if strings.Contains(g.Perms, "X") && (info.IsDir() || info.Mode&0o111 != 0) {
		r |= 1
	}
	return r
}

func (g grant) give(ctx context.Context, env *state.Env, names []string, alone bool) (state.Plan, error) {
	kind, isDefault, err := g.parseType()
	if err != nil {
		return state.Plan{}, err
	} else if !permsForm.MatchString(g.Perms) {
		return state.Plan{}, arguments.Invalid("perms", "want letters out of rwxX, such as rw, or --- for no rights")
	}
	subjects := make([]subject, len(names))
	for i, name := range names {
		if subjects[i], err = lookUp(ctx, env.Host.View, kind, name); err != nil {
			return state.Plan{}, err
		}
	}
	changes := report.Changes{"new": g.entry(names, g.Perms)}
	changed, unsure, err := g.edit(env, isDefault, func(all lists, own list, info host.Info) {
		wanted := g.rightsFor(info)
		differs := alone && slices.ContainsFunc(own.subjects(), func(s subject) bool { return s.isNamed() && s.tag == kind<<1 && !slices.Contains(subjects, s) })
		for _, s := range subjects {
			had, has := own[s]
			if has && had == wanted && own.effective(s) == wanted {
				continue
			}
			if differs = true; has && changes["old"] == nil {
				changes["old"] = g.entry(names, own.effective(s).String())
			}
		}
		if !differs {
			return
		}
		if g.Force {
			wipe(all)
		}
		if len(own) == 0 {
			maps.Copy(own, all.access.base())
		}
		for _, s := range subjects {
			own[s] = wanted
		}
		if kind != mask {
			own.widenMask()
		}
	})
	return g.plan(changed, unsure, "Set the rights to", changes), err
}

// wipe leaves only what a mode can say, and gives nobody a right that the mask has withheld.
func wipe(all lists) {
	base := all.access.base()
	base[only(owningGroup)] = all.access.effective(only(owningGroup))
	clear(all.access)
	clear(all.defaults)
	maps.Copy(all.access, base)
}
