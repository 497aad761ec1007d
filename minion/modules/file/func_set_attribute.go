package file

import (
	"context"
	"errors"
	"io/fs"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// setAttributes changes what a link leads to.
func (t textPath) setAttributes(ctx context.Context, env *state.Env, owner files.Owner, mode state.Mode) error {
	name, err := files.Path(ctx, env, "path", t.Path)
	if err == nil {
		err = env.Host.RefuseUnsafeLinks(name)
	}
	if err == nil {
		name, err = env.Host.Resolve(name)
	}
	if err != nil {
		return err
	}
	info, err := env.Host.Stat(name)
	if err != nil {
		return err
	}
	if !mode.Given && info.IsFile() && owner.IDs().Or(info.Owner) != info.Owner {
		mode = files.Mode(info.Mode &^ (fs.ModeSetuid | fs.ModeSetgid)) // as chown does: a program must not gain its new owner's rights
	}
	_, err = files.SetAttributes(env, name, info, owner, mode)
	return err
}

type setModeFunc struct {
	textPath
	Mode state.Mode `arg:"mode,required"`
}

func (f *setModeFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if !f.Mode.Given {
		return state.Plan{}, arguments.Invalid("mode", "give one in octal, such as 0644")
	}
	return state.Plan{}, f.setAttributes(ctx, env, files.Owner{}, f.Mode)
}

func (f *setModeFunc) Result(context.Context, *host.Live) (value.Value, error) {
	return state.Octal(f.Mode.Bits), nil
}

// chownFunc is file.chown and file.chgrp.
type chownFunc struct {
	textPath
	User  string `arg:"user"`
	Group string `arg:"group"`
}

func (f *chownFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if f.User+f.Group == "" {
		return state.Plan{}, errors.New("it needs a user or a group")
	}
	owner, err := files.Ownership{User: f.User, Group: f.Group}.Resolve(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	return state.Plan{}, f.setAttributes(ctx, env, owner, state.Mode{})
}

func (*chownFunc) Result(context.Context, *host.Live) (value.Value, error) { return nil, nil }
