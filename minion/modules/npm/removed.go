package npm

import (
	"cmp"
	"context"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

type removed struct {
	Name string `arg:"name" doc:"The package. With a version or a range, it is removed only if it has that."`
	place
}

func (r *removed) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	s := parseSpec(r.Name)
	if s.mayMove {
		return state.Plan{}, arguments.Invalid("name", "want a package's name, and no tag, URL or path")
	}
	f, err := find(ctx, env.Host.View, r.Dir, r.User, r.Variables)
	if r.Dir != "" && host.IsMissing(err) {
		return state.Plan{Comment: r.Dir + " does not exist", Unsure: env.MayCreate("it")}, nil
	} else if err != nil {
		return tool.OrUnsure(state.Plan{}, err)
	}
	unsure := f.unforeseen(env.Host.View, s.name)
	if !s.admits(f.version(env.Host.View, s.name)) {
		return state.Plan{Comment: s.text + " is not installed", Unsure: cmp.Or(unsure, env.MayCreate("it"))}, nil
	}
	env.Host.Act(f.action([]string{"uninstall", "--", s.name}, []spec{s}, func(_, gone []string, _ bool) host.Outcome {
		if len(gone) == 0 {
			return host.Outcome{Unchanged: true, Changes: report.Changes{}}
		}
		return host.Outcome{}
	}))
	return tool.OrUnsure(state.Plan{Comment: "Remove " + s.name, Changes: report.Changes{s.name: "Removed"}, Unsure: unsure}, f.requireNPM(ctx, env.Host.View))
}
