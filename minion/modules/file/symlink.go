package file

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strconv"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// obstacle is the arguments that say what to do with something else that is at a state's path.
type obstacle struct {
	Force      bool   `arg:"force" doc:"Remove whatever else is at the path."`
	BackupName string `arg:"backupname" doc:"Rename whatever else is at the path to this."`
}

// clear proposes to get what is at name out of the way.
func (o obstacle) clear(env *state.Env, name string, info host.Info, changes report.Changes) error {
	if o.BackupName == "" {
		if !o.Force {
			return fmt.Errorf("%s is %s; set force: True to replace it, or backupname to keep it", name, kindOf(info))
		}
		changes["removed"] = name
		return env.Host.Propose(host.Remove{Path: name})
	}
	backup := o.BackupName
	if !path.IsAbs(backup) {
		backup = path.Join(path.Dir(name), backup)
	}
	if _, err := env.Host.Lstat(backup); err == nil {
		if !o.Force {
			return arguments.Invalid("backupname", "%s exists; set force: True to replace it", backup)
		}
		if err := env.Host.Propose(host.Remove{Path: backup}); err != nil {
			return err
		}
	}
	changes["backup"] = backup
	return env.Host.Propose(host.Move{From: name, To: backup})
}

func kindOf(info host.Info) string {
	switch {
	case info.IsDir():
		return "a folder"
	case info.IsLink():
		return "a link"
	}
	return "a file"
}

type symlink struct {
	Name   string `arg:"name" doc:"The link's absolute path."`
	Target string `arg:"target,required" doc:"What the link points to."`
	obstacle
	files.Ownership
	MakeDirs bool       `arg:"makedirs" doc:"Create missing parent folders."`
	Mode     state.Mode `arg:"mode" doc:"The mode of the parent folders that are created."`
	Atomic   bool       `arg:"atomic" doc:"Replace a file that is at the path, as force does. A link is always replaced in one step."`
	Inherit  bool       `arg:"inherit_user_and_group" doc:"Keep the user and group of the link that is there, unless they are given."`
}

func (s *symlink) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name, err := files.Path(ctx, env, "name", s.Name)
	if err != nil {
		return state.Plan{}, err
	}
	if s.Target == "" {
		return state.Plan{}, arguments.Invalid("target", "it is empty")
	}
	info, err := env.Host.Lstat(name)
	if err == nil && info.IsLink() && s.Inherit {
		s.User, s.Group = cmp.Or(s.User, strconv.Itoa(info.Owner.UID)), cmp.Or(s.Group, strconv.Itoa(info.Owner.GID))
	}
	owner, ownerErr := s.ResolveWithGroup(ctx, env)
	if ownerErr != nil {
		return state.Plan{}, ownerErr
	}
	plan := state.Plan{Comment: "Link " + name + " to " + s.Target, Changes: report.Changes{"new": name, "target": s.Target}}
	switch {
	case host.IsMissing(err):
		plan.Unsure = env.MayCreate(name)
		err = files.MakeParents(env, name, s.MakeDirs, owner, s.Mode)
	case err != nil:
	case !info.IsLink():
		s.Force = s.Force || s.Atomic && s.BackupName == "" && !info.IsDir()
		err = s.clear(env, name, info, plan.Changes)
	case path.Clean(info.Target) == path.Clean(s.Target):
		changes, err := files.SetAttributes(env, name, info, owner, state.Mode{})
		return planned(name, changes, err)
	}
	if err != nil {
		return state.Plan{}, err
	}
	return plan, env.Host.Propose(host.MakeLink{Path: name, Target: s.Target, Owner: owner.IDs()})
}
