package gem

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

type source struct {
	Name string `arg:"name" doc:"The server's URL."`
	ruby
	wanted bool
}

func sources(ctx context.Context, view host.View, gem tool.Program) ([]string, error) {
	output, err := gem.Output(ctx, view, "sources", "--list")
	return slices.DeleteFunc(strings.Fields(output), func(word string) bool { return !strings.Contains(word, "://") }), err
}

func (s *source) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := edit.Word("name", s.Name); err != nil {
		return state.Plan{}, err
	}
	gem, err := s.program(ctx, env.Host.View)
	if err != nil {
		return state.Plan{}, err
	}
	all, err := sources(ctx, env.Host.View, gem)
	if err != nil {
		return tool.OrUnsure(state.Plan{}, err)
	}
	at := slices.IndexFunc(all, func(address string) bool { return strings.TrimRight(address, "/") == strings.TrimRight(s.Name, "/") })
	shown := tool.WithoutCredentials(s.Name)
	plan := state.Plan{Comment: "The sources of gems are as declared", Unsure: unforeseen(env, gem, s.Name)}
	switch {
	case s.wanted && at < 0:
		change(env, gem, s.Name, host.NoUnknownEffects, "sources", "--add", s.Name)
		plan.Comment, plan.Changes = "Add the source "+shown, report.Changes{shown: "Installed"}
	case !s.wanted && at >= 0:
		change(env, gem, s.Name, host.NoUnknownEffects, "sources", "--remove", all[at])
		plan.Comment, plan.Changes = "Remove the source "+shown, report.Changes{shown: "Removed"}
	}
	return plan, nil
}
