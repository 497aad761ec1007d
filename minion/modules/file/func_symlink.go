package file

import (
	"context"
	"fmt"
	"path"

	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// symlinkFunc differs from the state: it replaces a link only if told to, and a folder never.
type symlinkFunc struct {
	hostfunc.ReturnsTrue
	Target string `arg:"src,required"`
	Path   string `arg:"path,required"`
	Force  bool   `arg:"force"`
	Atomic bool   `arg:"atomic"`
	Follow bool   `arg:"follow_symlinks"` // in Salt too, a link is in the way whether or not it leads anywhere
}

func (s *symlinkFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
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
