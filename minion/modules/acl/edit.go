package acl

import (
	"context"
	"fmt"
	"maps"
	"path"
	"strconv"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// target is the arguments that all four states have.
type target struct {
	Name    string `arg:"name" doc:"The absolute path."`
	Type    string `arg:"acl_type,required" doc:"user, group, mask or other; after default: or d:, for what is later made in a folder."`
	Recurse bool   `arg:"recurse" doc:"Also all below the path. Links there are passed over."`
}

// parseType returns the tag of the entry that has no name.
func (t target) parseType() (kind tag, isDefault bool, err error) {
	name, isDefault := strings.CutPrefix(t.Type, "default:")
	if !isDefault {
		name, isDefault = strings.CutPrefix(t.Type, "d:")
	}
	kind = map[string]tag{"user": owner, "u": owner, "group": owningGroup, "g": owningGroup, "mask": mask, "m": mask, "other": others, "o": others}[name]
	if kind == 0 {
		err = arguments.Invalid("acl_type", "want user, group, mask or other, with or without default: before it")
	}
	return kind, isDefault, err
}

func lookUp(ctx context.Context, view host.View, kind tag, name string) (subject, error) {
	id, err := strconv.Atoi(name)
	switch {
	case name == "":
		return only(kind), nil
	case kind != owner && kind != owningGroup:
		return subject{}, arguments.Invalid("acl_type", "only a user or a group has a name")
	case err == nil && (id < 0 || int64(id) >= noID):
		return subject{}, arguments.Invalid("acl_name", "%s is not an ID", name)
	case err == nil:
	case kind == owner:
		var account accounts.User
		account, err = accounts.LookupUser(ctx, view, name)
		id = account.UID
	default:
		var group accounts.Group
		group, err = accounts.LookupGroup(ctx, view, name)
		id = group.GID
	}
	return subject{kind << 1, uint32(id)}, err
}

// editor changes the lists of a path. own is the one of them that the state is about.
type editor func(all lists, own list, info host.Info)

// edit runs an editor on each path, and counts those that it changes.
func (t target) edit(env *state.Env, isDefault bool, change editor) (changed int, unsure string, err error) {
	name, err := files.Absolute("name", t.Name)
	if err != nil {
		return 0, "", err
	}
	top, err := env.Host.Stat(name)
	if host.IsMissing(err) {
		return 0, "", state.Missing("%s does not exist", name)
	} else if err == nil {
		name, err = env.Host.Resolve(name)
	}
	if err != nil {
		return 0, "", err
	} else if isDefault && !top.IsDir() {
		return 0, "", arguments.Invalid("acl_type", "only a folder has defaults, and %s is none", name)
	}
	predicted := map[string]lists{}
	visit := func(at string, info host.Info, _ int) error {
		if info.IsLink() || isDefault && !info.IsDir() {
			return nil
		}
		old, rest, err := read(env.Host.View, at, info)
		if err != nil {
			return err
		}
		if _, absence := env.Host.Disk().Lstat(at); absence != nil && inherits(env.Host.View, at) {
			unsure = at + " is still to be made, and will take its folder's defaults"
		}
		wanted := old.clone()
		own := wanted.access
		if isDefault {
			own = wanted.defaults
		}
		if change(wanted, own, info); maps.Equal(wanted.access, old.access) && maps.Equal(wanted.defaults, old.defaults) {
			return nil
		}
		predicted[at] = wanted
		return write(env, at, info, wanted, rest)
	}
	if err = visit(name, top, 0); err == nil && t.Recurse && top.IsDir() {
		err = files.Walk(env.Host.View, name, visit)
	}
	if len(predicted) > 0 {
		// Being an action, it also has the steps carried out at once, before the other attributes can change.
		env.Host.Act(host.Action{Harmless: true, Run: func(context.Context, *host.Live) (host.Outcome, error) { return host.Outcome{}, nil },
			Predict: func(facts host.Facts) {
				for at, wanted := range predicted {
					facts.Assume(listsKey(at), wanted)
				}
			}})
	}
	return len(predicted), unsure, err
}

// inherits reports whether a folder above a path has defaults.
func inherits(view host.View, at string) bool {
	for at != "/" {
		at = path.Dir(at)
		if found, _, err := read(view, at, host.Info{}); err != nil || len(found.defaults) > 0 {
			return true
		} else if _, absence := view.Disk().Lstat(at); absence == nil {
			break
		}
	}
	return false
}

func (t target) entry(names []string, perms string) map[string]any {
	return map[string]any{"acl_name": strings.Join(names, ", "), "acl_type": t.Type, "perms": perms}
}

func (t target) plan(changed int, unsure, verb string, changes report.Changes) state.Plan {
	switch {
	case changed == 0:
		return state.Plan{Comment: "The access control list is as declared", Unsure: unsure}
	case t.Recurse:
		return state.Plan{Comment: fmt.Sprintf("%s %d of the paths at %s", verb, changed, t.Name), Changes: changes, Unsure: unsure}
	}
	return state.Plan{Comment: verb + " " + t.Name, Changes: changes, Unsure: unsure}
}
