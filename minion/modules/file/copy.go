package file

import (
	"context"
	"os"
	"path"
	"strconv"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// transfer is the arguments of file.copy and file.rename.
type transfer struct {
	Name     string `arg:"name" doc:"The absolute path to copy or move to."`
	Source   string `arg:"source,required" doc:"The absolute path of a file or folder on the node."`
	Force    bool   `arg:"force" doc:"Replace what is at the name."`
	MakeDirs bool   `arg:"makedirs" doc:"Create missing parent folders."`
}

func (t *transfer) paths(ctx context.Context, env *state.Env) (from, to string, err error) {
	from, err = files.Path(ctx, env, "source", t.Source)
	if err == nil {
		to, err = files.Path(ctx, env, "name", t.Name)
	}
	return from, to, err
}

func occupied(name string) state.Plan {
	return state.Plan{Comment: name + " exists, and force is not set"}
}

// refuseNesting keeps force from removing the source, and a folder from being copied into itself.
func refuseNesting(env *state.Env, from, to string) error {
	from, err := env.Host.Resolve(from)
	if err != nil {
		return err
	}
	parent, err := env.Host.Resolve(path.Dir(to))
	to = path.Join(parent, path.Base(to))
	if err == nil && (strings.HasPrefix(from+"/", to+"/") || strings.HasPrefix(to+"/", from+"/")) {
		return arguments.Invalid("source", "it and the name are the same, or one is inside the other")
	}
	return err
}

type rename struct{ transfer }

func (r *rename) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	from, to, err := r.paths(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	original, err := env.Host.Lstat(from)
	if host.IsMissing(err) {
		return state.Plan{Comment: from + " has been moved already", Unsure: env.MayCreate(from)}, nil
	} else if err != nil {
		return state.Plan{}, err
	}
	existing, err := env.Host.Lstat(to)
	exists := err == nil
	if exists && !r.Force {
		return occupied(to), nil
	}
	if exists || original.IsDir() {
		if err := refuseNesting(env, from, to); err != nil {
			return state.Plan{}, err
		}
	}
	if err := files.MakeParents(env, to, r.MakeDirs, files.Owner{}, state.Mode{}); err != nil {
		return state.Plan{}, err
	}
	plan := state.Plan{Comment: "Move " + from + " to " + to, Changes: report.Changes{to: from}}
	if !env.Host.CanMove(from, to) {
		if err := mirror(env, from, to, original, files.OwnerOf); err != nil {
			return plan, err
		}
		return plan, env.Host.Propose(host.Remove{Path: from})
	}
	// One file replaces another in a single step, so that a move which fails loses nothing.
	// But rename does nothing for two hard links to one file, which their times give away.
	if exists && (existing.IsDir() || original.IsDir() || existing.Changed.Equal(original.Changed)) {
		if err := env.Host.Propose(host.Remove{Path: to}); err != nil {
			return plan, err
		}
	}
	return plan, env.Host.Propose(host.Move{From: from, To: to})
}

type copyPath struct {
	transfer
	files.Ownership
	Mode     state.Mode `arg:"mode" doc:"The copy's mode in octal; by default the source's."`
	DirMode  state.Mode `arg:"dir_mode" doc:"The mode of the parent folders that are created; by default it follows from the copy's."`
	Preserve bool       `arg:"preserve" doc:"Give the copy the source's owner and mode."`
	Subdir   bool       `arg:"subdir" doc:"If the name is a folder, copy into it."`
}

func (c *copyPath) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	from, to, err := c.paths(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	original, err := env.Host.Stat(from)
	if host.IsMissing(err) {
		return state.Plan{}, state.Missing("the source %s does not exist", from)
	} else if err != nil {
		return state.Plan{}, err
	}
	if info, err := env.Host.Stat(to); err == nil && info.IsDir() && c.Subdir {
		to = path.Join(to, path.Base(from))
	}
	if _, err := env.Host.Lstat(to); err == nil && !c.Force {
		return occupied(to), nil
	}
	if err := refuseNesting(env, from, to); err != nil {
		return state.Plan{}, err
	}
	owner, mode := files.OwnerOf(original.Owner), state.Mode{}
	if !c.Preserve {
		if c.Ownership == (files.Ownership{}) && !env.Host.Staged() { // a copy is ours, whoever owned what it replaces
			c.User, c.Group = strconv.Itoa(os.Geteuid()), strconv.Itoa(os.Getegid())
		}
		if owner, err = c.ResolveWithGroup(ctx, env); err != nil {
			return state.Plan{}, err
		}
		mode = c.Mode
	}
	original.Mode = original.Mode.Type() | mode.Or(original.Mode&host.ModeBits)
	// Whoever has any right to the copy may enter the folders that are made for it.
	bits := original.Mode.Perm()
	if err := files.MakeParents(env, to, c.MakeDirs, owner, files.Mode(c.DirMode.Or(bits|(bits>>1|bits>>2)&0o111))); err != nil {
		return state.Plan{}, err
	}
	if err := mirror(env, from, to, original, func(host.Owner) files.Owner { return owner }); err != nil || len(env.Host.Steps()) == 0 {
		return planned(to, nil, err)
	}
	return state.Plan{Comment: "Copy " + from + " to " + to, Changes: report.Changes{to: from}}, nil
}

// mirror proposes whatever makes to a copy of from, and nothing if it is one already.
func mirror(env *state.Env, from, to string, original host.Info, ownerFor func(host.Owner) files.Owner) error {
	owner := ownerFor(original.Owner)
	existing, err := env.Host.Lstat(to)
	exists := err == nil
	if exists && (existing.Mode.Type() != original.Mode.Type() || existing.Target != original.Target) {
		if err := env.Host.Propose(host.Remove{Path: to}); err != nil {
			return err
		}
		exists = false
	}
	mode := files.Mode(original.Mode)
	switch {
	case !original.IsDir() && !original.IsLink():
		content, err := env.Host.Open(from)
		if err == nil {
			_, err = files.Put(env, files.Spec{Path: to, Owner: owner, Mode: mode, HideDiff: true}, content)
		}
		return err
	case exists:
		_, err = files.SetAttributes(env, to, existing, owner, mode)
	case original.IsLink():
		err = env.Host.Propose(host.MakeLink{Path: to, Target: original.Target, Owner: owner.IDs()})
	default:
		err = env.Host.Propose(host.MakeDir{Path: to, Mode: mode.Bits, Owner: owner.IDs()})
	}
	if err != nil || original.IsLink() {
		return err
	}
	return mirrorEntries(env, from, to, ownerFor)
}

func mirrorEntries(env *state.Env, from, to string, ownerFor func(host.Owner) files.Owner) error {
	present, err := env.Host.ReadDir(to)
	if err != nil {
		return err
	}
	for _, name := range present {
		if _, err := env.Host.Lstat(path.Join(from, name)); host.IsMissing(err) {
			if err := env.Host.Propose(host.Remove{Path: path.Join(to, name)}); err != nil {
				return err
			}
		}
	}
	names, err := env.Host.ReadDir(from)
	for _, name := range names {
		var info host.Info
		info, err = env.Host.Lstat(path.Join(from, name))
		if err == nil {
			err = mirror(env, path.Join(from, name), path.Join(to, name), info, ownerFor)
		}
		if err != nil {
			break
		}
	}
	return err
}
