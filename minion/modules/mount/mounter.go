package mount

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// mounter proposes mount and umount commands.
type mounter struct {
	User string `arg:"user" doc:"The user to run mount and umount as."`
}

func (m mounter) act(env *state.Env, at string, result *active, argv ...string) error {
	if err := env.Host.RefuseUnsafeLinks(at); err != nil {
		return err
	}
	at, err := env.Host.Resolve(at)
	if err != nil {
		return err
	}
	action := tool.Action(process.Command{Argv: argv, User: m.User})
	action.Predict = func(facts host.Facts) { facts.Assume(activeKey(at), result) }
	action.UnknownEffects = host.CommandEffects // other files appear below the mount point
	env.Host.Act(action)
	return tool.Require(argv[0])
}

func (m mounter) mount(ctx context.Context, env *state.Env, want entry) error {
	if _, err := env.Host.Stat(want[point]); host.IsMissing(err) {
		return state.Missing("%s does not exist", want[point])
	}
	if err := requireDevice(ctx, env, want); err != nil {
		return err
	}
	// With nofail, mount would keep the cause of a failure to itself.
	given := slices.DeleteFunc(want.optionList(), func(option string) bool { return option == "nofail" })
	err := m.act(env, want[point], want.predicted(),
		"mount", "-t", want[fsType], "-o", cmp.Or(strings.Join(given, ","), "defaults"), "--", want[device], want[point])
	// This is checked before fstab is written.
	env.Host.Act(host.Action{Harmless: true, Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		now, err := activeAt(live.View, want[point])
		if err == nil && now == nil {
			err = fmt.Errorf("mount reported success, but nothing is mounted at %s", want[point])
		}
		if err != nil {
			return host.Outcome{Changes: map[string]any{}}, err
		}
		return host.Outcome{}, acceptedAt(env, want[point]).record(ctx, live.View, now, want)
	}})
	return err
}

func requireDevice(ctx context.Context, env *state.Env, want entry) (err error) {
	switch name := want[device]; {
	case isTag(name) && tool.Require("findfs") == nil:
		_, err = deviceNode(ctx, env, name)
	case path.IsAbs(name) && !strings.HasPrefix(name, "//"): // a share's name starts with two slashes
		if _, absence := env.Host.Stat(name); host.IsMissing(absence) {
			err = state.Missing("%s does not exist", name)
		} else {
			err = env.Host.RefuseUnsafeLinks(name)
		}
	}
	if host.IsMissing(err) && slices.Contains(want.optionList(), "nofail") {
		return state.Missing("%v; nofail only lets a boot go on without it. To write just the line of fstab, set mount: False", err)
	}
	return err
}

func (m mounter) remount(env *state.Env, want entry) error {
	return m.act(env, want[point], want.predicted(), "mount", "-t", want[fsType], "-o", "remount,"+want[options], "--", want[device], want[point])
}

func (m mounter) unmount(env *state.Env, at string) error {
	return m.act(env, at, nil, "umount", "--", at)
}

func (e entry) predicted() *active {
	return &active{source: e[device], fsType: e[fsType], options: e.optionList()}
}
