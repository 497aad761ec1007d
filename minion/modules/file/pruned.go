package file

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type pruned struct {
	Name         string `arg:"name" doc:"The folder's absolute path."`
	Recurse      bool   `arg:"recurse" doc:"Remove the empty folders below it first."`
	IgnoreErrors bool   `arg:"ignore_errors" doc:"Recurse, and succeed although some folders are not empty."`
	OlderThan    int    `arg:"older_than" doc:"Spare a folder that has changed within this many days."`

	deleted, full []string
}

// Kind implements state.Classified: folders grow old with no change to the node.
func (p *pruned) Kind() state.Kind {
	if p.OlderThan > 0 {
		return state.Elsewhere
	}
	return state.Describes
}

func (p *pruned) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name, err := files.Path(ctx, env, "name", p.Name)
	if err != nil {
		return state.Plan{}, err
	} else if p.OlderThan < 0 {
		return state.Plan{}, arguments.Invalid("older_than", "it is negative")
	}
	info, err := env.Host.Lstat(name)
	switch {
	case host.IsMissing(err):
		return state.Plan{Comment: name + " is not present", Unsure: env.MayCreate(name)}, nil
	case err != nil:
		return state.Plan{}, err
	case !info.IsDir():
		return state.Plan{}, fmt.Errorf("%s is %s, and not a folder", name, kindOf(info))
	}
	p.Recurse, p.deleted, p.full = p.Recurse || p.IgnoreErrors, nil, nil
	if _, err := p.prune(ctx, env, name, info); err != nil {
		return state.Plan{}, err
	}
	slices.Sort(p.deleted)
	plan := state.Plan{Comment: "Remove the empty folders at " + name, Changes: report.Changes{"deleted": listOf(p.deleted)}}
	switch {
	case len(p.full) > 0 && !p.IgnoreErrors:
		var failures []any
		for _, dir := range p.full {
			failures = append(failures, []any{dir, "it is not empty"})
		}
		plan.Changes["errors"], plan.Failure = failures, p.full[0]+" is not empty"
	case len(p.deleted) == 0:
		return state.Plan{Comment: name + " has no folder to remove"}, nil
	case !p.Recurse:
		plan.Changes["deleted"] = name
	}
	return plan, nil
}

// prune reports whether it removes the folder.
func (p *pruned) prune(ctx context.Context, env *state.Env, dir string, info host.Info) (bool, error) {
	names, err := env.Host.ReadDir(dir)
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return false, err
	}
	left := len(names)
	for _, name := range names {
		name = path.Join(dir, name)
		removed := false
		child, err := env.Host.Lstat(name)
		if err == nil && child.IsDir() && p.Recurse {
			removed, err = p.prune(ctx, env, name, child)
		}
		if err != nil {
			return false, err
		} else if removed {
			left--
		}
	}
	switch {
	case p.OlderThan > 0 && (left < len(names) || info.Modified.After(time.Now().AddDate(0, 0, -p.OlderThan))):
		return false, nil // to lose an entry is a change too
	case left > 0:
		p.full = append(p.full, dir)
		return false, nil
	}
	p.deleted = append(p.deleted, dir)
	return true, env.Host.Propose(host.RemoveEmptyDir{Path: dir})
}

// listOf returns texts in the form that a report's changes have.
func listOf(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}
