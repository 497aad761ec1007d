package file

import (
	"context"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/state"
)

// attributeFunc is file.get_mode, get_uid, get_gid, get_user and get_group.
type attributeFunc struct {
	textPath
	Follow bool `arg:"follow_symlinks"`

	of func(context.Context, host.View, host.Info) value.Value
}

func attribute(of func(context.Context, host.View, host.Info) value.Value) func() any {
	return funcs.Defaults(attributeFunc{Follow: true, of: of})
}

func (f *attributeFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	name, err := expandHome(ctx, env, f.Path)
	if err != nil {
		return nil, err
	}
	view := env.Host.View()
	stat := view.Lstat
	if f.Follow {
		stat = view.Stat
	}
	info, err := stat(name)
	if err != nil {
		return nil, err
	}
	return f.of(ctx, view, info), nil
}

func modeAttribute(_ context.Context, _ host.View, info host.Info) value.Value {
	return state.Octal(info.Mode)
}

func uidAttribute(_ context.Context, _ host.View, info host.Info) value.Value { return info.Owner.UID }

func gidAttribute(_ context.Context, _ host.View, info host.Info) value.Value { return info.Owner.GID }

func userAttribute(ctx context.Context, view host.View, info host.Info) value.Value {
	if user, err := accounts.LookupUser(ctx, view, value.Str(info.Owner.UID)); err == nil {
		return user.Name
	}
	return info.Owner.UID
}

func groupAttribute(ctx context.Context, view host.View, info host.Info) value.Value {
	if group, err := accounts.LookupGroup(ctx, view, value.Str(info.Owner.GID)); err == nil {
		return group.Name
	}
	return info.Owner.GID
}
