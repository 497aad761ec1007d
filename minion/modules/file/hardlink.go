package file

import (
	"context"
	"fmt"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type hardLink struct {
	Name     string     `arg:"name" doc:"The link's absolute path."`
	Target   string     `arg:"target,required" doc:"The absolute path of the file that gets another name."`
	Force    bool       `arg:"force" doc:"Replace a file that has no other name."`
	MakeDirs bool       `arg:"makedirs" doc:"Create missing parent folders."`
	User     string     `arg:"user,owner" doc:"The user of the parent folders that are created."`
	Group    string     `arg:"group" doc:"Their group."`
	DirMode  state.Mode `arg:"dir_mode" doc:"Their mode."`
}

func (h *hardLink) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name, err := files.Path(ctx, env, "name", h.Name)
	if err != nil {
		return state.Plan{}, err
	}
	target, err := files.Absolute("target", h.Target)
	if err != nil {
		return state.Plan{}, err
	}
	wanted, err := env.Host.Stat(target)
	switch {
	case host.IsMissing(err):
		return state.Plan{}, state.Missing("the target %s does not exist", target)
	case err != nil:
		return state.Plan{}, err
	case !wanted.IsFile():
		return state.Plan{}, fmt.Errorf("the target %s is not a regular file", target)
	}
	plan := state.Plan{Comment: "Link " + name + " to " + target, Changes: report.Changes{"new": name}}
	switch info, absence := env.Host.Lstat(name); {
	case host.IsMissing(absence):
		plan.Unsure = env.MayCreate(name)
		var owner files.Owner
		if owner, err = (files.Ownership{User: h.User, Group: h.Group}).ResolveWithGroup(ctx, env); err == nil {
			err = files.MakeParents(env, name, h.MakeDirs, owner, h.DirMode)
		}
	case absence != nil:
		err = absence
	case info.SameFile(wanted) || name == target:
		return planned(name, nil, nil)
	case info.IsDir():
		err = fmt.Errorf("%s is a folder", name)
	case info.IsHardLinked(): // its content lives on under its other names
	case h.Force:
		plan.Changes["forced"] = "Replace " + kindOf(info)
	default:
		err = fmt.Errorf("%s is %s; set force: True to replace it", name, kindOf(info))
	}
	if err != nil {
		return state.Plan{}, err
	}
	return plan, env.Host.Propose(host.MakeHardLink{Path: name, Target: target})
}
