package mount

import (
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/internal/tool"
	"kmaster/minion/process"
	"kmaster/minion/state"
)

// mounter proposes mount and umount commands.
type mounter struct {
	User string `arg:"user" doc:"The user to run mount and umount as."`
}

func (m mounter) act(env *state.Env, at string, result *active, argv ...string) error {
	at, err := env.Host.Resolve(at)
	if err != nil {
		return err
	}
	action := tool.Action(process.Command{Argv: argv, User: m.User})
	action.Predict = func(facts host.Facts) { facts.Assume(activeKey(at), result) }
	action.Unforeseen = host.CommandEffects // other files appear below the mount point
	env.Host.Act(action)
	return tool.Require(argv[0])
}

func (m mounter) mount(env *state.Env, want entry) error {
	for _, needed := range []string{want[point], want[device]} {
		// A share's name starts with two slashes.
		if _, err := env.Host.Stat(needed); host.IsMissing(err) && !strings.HasPrefix(needed, "//") {
			return state.Missing("%s does not exist", needed)
		}
	}
	return m.act(env, want[point], want.predicted(), "mount", "-t", want[fsType], "-o", want[options], "--", want[device], want[point])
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
