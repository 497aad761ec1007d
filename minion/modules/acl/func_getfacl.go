package acl

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/kit/files"
)

type getFunc struct {
	Paths     []value.Value `arg:"*"`
	Recursive bool          `arg:"recursive"`
}

func (f *getFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	view, all := env.Host.View(), value.NewDict()
	if view.Staged() {
		return nil, host.ErrStaged
	} else if len(f.Paths) == 0 {
		return nil, errors.New("give at least one path")
	}
	visit := func(name string, info host.Info, _ int) error {
		at, err := view.Resolve(name)
		if err != nil || info.IsLink() {
			return err
		}
		found, _, err := read(view, at, info)
		all.Set(name, describe(ctx, view, name, info, found))
		return errors.Join(err, ctx.Err())
	}
	for _, given := range f.Paths {
		name, err := files.Absolute("path", value.Str(given))
		if err != nil {
			return nil, err
		}
		info, err := view.Stat(name)
		if host.IsMissing(err) {
			continue
		} else if err == nil {
			err = visit(name, info, 0)
		}
		if err == nil && f.Recursive && info.IsDir() {
			err = files.Walk(view, name, visit)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func describe(ctx context.Context, view host.View, name string, info host.Info, found lists) *value.Dict {
	nameOf := func(s subject) string {
		id := strconv.Itoa(map[tag]int{owner: info.Owner.UID, owningGroup: info.Owner.GID, namedUser: int(s.id), namedGroup: int(s.id)}[s.tag])
		if s.tag >= mask {
			return ""
		} else if s.tag >= owningGroup {
			if group, err := accounts.LookupGroup(ctx, view, id); err == nil {
				return group.Name
			}
		} else if account, err := accounts.LookupUser(ctx, view, id); err == nil {
			return account.Name
		}
		return id
	}
	comment := value.NewDict("file", name, "owner", nameOf(only(owner)), "group", nameOf(only(owningGroup)))
	described := entries(found.access, nameOf)
	described.Set("comment", comment)
	flags := ""
	for _, flag := range []struct {
		bit         fs.FileMode
		letter, key string
	}{{fs.ModeSetuid, "s", "suid"}, {fs.ModeSetgid, "s", "sgid"}, {fs.ModeSticky, "t", "sticky"}} {
		if info.Mode&flag.bit == 0 {
			flags += "-"
			continue
		}
		flags += flag.letter
		described.Set(flag.key, true)
	}
	if strings.Trim(flags, "-") != "" {
		comment.Set("flags", flags)
	}
	if len(found.defaults) > 0 {
		described.Set("defaults", entries(found.defaults, nameOf))
	}
	return described
}

// entries gives the rights that the mask leaves, as Salt does.
func entries(l list, nameOf func(subject) string) *value.Dict {
	keys := map[tag]string{owner: "user", namedUser: "user", owningGroup: "group", namedGroup: "group", mask: "mask", others: "other"}
	described, items := value.NewDict(), map[string][]value.Value{}
	for _, s := range l.subjects() {
		r, key := l.effective(s), keys[s.tag]
		permissions := value.NewDict("read", r&4 != 0, "write", r&2 != 0, "execute", r&1 != 0)
		items[key] = append(items[key], value.NewDict(nameOf(s), value.NewDict("permissions", permissions, "octal", int(r))))
		described.Set(key, value.NewList(items[key]...))
	}
	return described
}
