package gem

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

type removed struct {
	Name string `arg:"name" doc:"The gem."`
	ruby
}

func (r *removed) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := edit.Word("name", r.Name); err != nil {
		return state.Plan{}, err
	}
	gem, err := r.program(ctx, env.Host.View)
	if err != nil {
		return state.Plan{}, err
	}
	all, err := list(ctx, env.Host.View, gem)
	unsure := unforeseen(env, gem, r.Name)
	switch {
	case err != nil || all[r.Name] == nil:
		return tool.OrUnsure(state.Plan{Comment: "The gem " + r.Name + " is not installed", Unsure: cmp.Or(unsure, env.MayCreate("it"))}, err)
	case slices.ContainsFunc(all[r.Name], func(printed string) bool { return strings.HasPrefix(printed, "default: ") }):
		return state.Plan{}, fmt.Errorf("%s is a part of Ruby, and cannot be removed", r.Name)
	}
	change(env, gem, r.Name, host.PackageContents, "uninstall", r.Name, "--all", "--executables")
	return state.Plan{Comment: "Remove the gem " + r.Name, Changes: report.Changes{r.Name: "Removed"}, Unsure: unsure}, nil
}
