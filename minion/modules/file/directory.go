package file

import (
	"context"
	"io/fs"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type directory struct {
	Name string `arg:"name" doc:"The folder's absolute path."`
	files.Ownership
	DirMode  state.Mode `arg:"dir_mode,mode" doc:"The folder's mode in octal."`
	FileMode state.Mode `arg:"file_mode" doc:"The mode of the files below, if recurse has mode; by default dir_mode."`
	MakeDirs bool       `arg:"makedirs" doc:"Create missing parent folders."`
	Recurse  []string   `arg:"recurse" doc:"What to set below the folder: user, group, mode; also ignore_files, ignore_dirs, silent."`
	MaxDepth *int       `arg:"max_depth" doc:"How many levels recurse goes down; 1 is the folder's own entries."`
	cleaning
	obstacle
	AllowSymlink   bool `arg:"allow_symlink" doc:"Accept a link to a folder, unless force is set."`
	FollowSymlinks bool `arg:"follow_symlinks" doc:"With recurse, change what a link leads to and not the link."`
	ChildrenOnly   bool `arg:"children_only" doc:"With recurse, leave the folder itself alone."`
}

func newDirectory() state.Function { return &directory{AllowSymlink: true} }

func (d *directory) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name, err := files.Path(ctx, env, "name", d.Name)
	if err != nil {
		return state.Plan{}, err
	}
	if d.Clean && d.MaxDepth != nil {
		return state.Plan{}, arguments.Invalid("max_depth", "it cannot be combined with clean")
	}
	if slices.Contains(d.Recurse, "ignore_files") && slices.Contains(d.Recurse, "ignore_dirs") {
		return state.Plan{}, arguments.Invalid("recurse", "ignore_files and ignore_dirs together leave nothing to set")
	}
	d.AllowSymlink = d.AllowSymlink && !d.Force
	owner, err := d.Resolve(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	changes := report.Changes{}
	created, err := d.ensure(env, name, owner, changes)
	if err == nil {
		err = d.clean(ctx, env, name, nil, changes)
	}
	if err == nil {
		err = d.descend(ctx, env, name, changes)
	}
	plan, err := planned(name, changes, err)
	if created {
		plan.Comment, plan.Unsure = "Create "+name, env.MayCreate(name)
	} else if len(changes) == 0 && (d.Clean || len(d.Recurse) > 0) && env.UnknownEffects != "" {
		plan.Unsure = env.UnknownEffects + " may add to " + name
	}
	return plan, err
}

// ensure proposes the folder itself.
func (d *directory) ensure(env *state.Env, name string, owner files.Owner, changes report.Changes) (created bool, err error) {
	info, err := env.Host.Lstat(name)
	if err == nil && info.IsLink() && d.AllowSymlink {
		if target, statErr := env.Host.Stat(name); statErr == nil && target.IsDir() {
			info = target
		}
	}
	switch {
	case host.IsMissing(err):
		err = files.MakeParents(env, name, d.MakeDirs, owner, d.DirMode)
	case err != nil:
	case !info.IsDir():
		err = d.clear(env, name, info, changes)
	case d.ChildrenOnly:
		return false, nil
	default:
		return false, setBelow(env, name, true, owner, d.DirMode, changes)
	}
	if err != nil {
		return false, err
	}
	changes[name] = report.Changes{"directory": "new"}
	return true, env.Host.Propose(host.MakeDir{Path: name, Mode: files.FolderMode(env, name, d.DirMode), Owner: owner.IDs()})
}

// setBelow proposes the attributes of one path of many, and files its changes under its name.
func setBelow(env *state.Env, name string, follow bool, owner files.Owner, mode state.Mode, all report.Changes) (err error) {
	target := name
	if follow {
		target, err = env.Host.Resolve(name)
		if err != nil {
			return err
		}
	}
	info, err := env.Host.Lstat(target)
	if err != nil {
		return err
	}
	changes, err := files.SetAttributes(env, target, info, owner, mode)
	if len(changes) > 0 {
		all[name] = changes
	}
	return err
}

// descend proposes what recurse asks for below the folder.
func (d *directory) descend(ctx context.Context, env *state.Env, root string, all report.Changes) error {
	if len(d.Recurse) == 0 {
		return nil
	}
	var ownership files.Ownership
	var dirMode, fileMode state.Mode
	for _, what := range d.Recurse {
		switch {
		case what == "user" && d.User != "":
			ownership.User = d.User
		case what == "group" && d.Group != "":
			ownership.Group = d.Group
		case what == "user" || what == "group":
			return arguments.Invalid("recurse", "it names %s, but the state sets none", what)
		case what == "mode":
			dirMode, fileMode = d.DirMode, d.FileMode
			if !fileMode.Given {
				fileMode = dirMode
			}
		case what != "ignore_files" && what != "ignore_dirs" && what != "silent":
			return arguments.Invalid("recurse", "%s is not one of user, group, mode, ignore_files, ignore_dirs and silent", what)
		}
	}
	owner, err := ownership.Resolve(ctx, env)
	if err != nil {
		return err
	}
	changes := all
	if slices.Contains(d.Recurse, "silent") {
		changes = report.Changes{}
		defer func() {
			if len(changes) > 0 {
				all["recursion"] = "Changes silenced"
			}
		}()
	}
	return files.Walk(env.Host.View, root, func(name string, info host.Info, depth int) error {
		if d.MaxDepth != nil && depth >= *d.MaxDepth {
			return fs.SkipDir
		}
		follow := false
		if info.IsLink() && d.FollowSymlinks {
			if target, err := env.Host.Stat(name); err == nil {
				info, follow = target, true
			}
		}
		mode, ignore := fileMode, "ignore_files"
		if info.IsDir() {
			mode, ignore = dirMode, "ignore_dirs"
		}
		if slices.Contains(d.Recurse, ignore) {
			return nil
		}
		return setBelow(env, name, follow, owner, mode, changes)
	})
}
