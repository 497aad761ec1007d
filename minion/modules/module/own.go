package module

import (
	"context"
	"fmt"
	"path"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// own is the actors that no other package has a function for.
var own = map[string]func() state.Function{
	"mine.update":  func() state.Function { return &mineUpdate{} },
	"file.symlink": func() state.Function { return &symlink{Follow: true} },
}

// mineUpdate has nothing to send, or to clear: the master works out each answer when it is asked.
type mineUpdate struct {
	Clear     bool        `arg:"clear"`
	Functions value.Value `arg:"mine_functions"`
}

func (m *mineUpdate) Plan(context.Context, *state.Env) (state.Plan, error) {
	if value.Truth(m.Functions) {
		return state.Plan{}, arguments.Unsupported("mine_functions", "a node publishes only what is under mine_functions in its pillar")
	}
	return state.Plan{}, nil
}

// symlink differs from the state: it replaces a link only if told to, and a folder never.
type symlink struct {
	Target string `arg:"src,required"`
	Path   string `arg:"path,required"`
	Force  bool   `arg:"force"`
	Atomic bool   `arg:"atomic"`
	Follow bool   `arg:"follow_symlinks"` // in Salt too, a link is in the way whether or not it leads anywhere
}

func (s *symlink) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	name, err := files.Absolute("path", s.Path)
	if err != nil {
		return state.Plan{}, err
	}
	switch info, err := env.Host.Lstat(name); {
	case host.IsMissing(err):
	case err != nil:
		return state.Plan{}, err
	case info.IsLink() && path.Clean(info.Target) == path.Clean(s.Target):
		return state.Plan{}, nil
	case info.IsDir():
		return state.Plan{}, fmt.Errorf("%s is a folder; remove it first", name)
	case !s.Force && !s.Atomic:
		return state.Plan{}, fmt.Errorf("%s exists; set force: True to replace it", name)
	}
	return state.Plan{}, env.Host.Propose(host.MakeLink{Path: name, Target: s.Target, Owner: host.NoOwner})
}
