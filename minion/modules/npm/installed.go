package npm

import (
	"cmp"
	"context"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/shell"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

// place is the arguments that choose a folder and who runs npm.
type place struct {
	Dir       string            `arg:"dir" doc:"The project's folder; by default packages are global."`
	User      string            `arg:"user" doc:"The user who runs npm."`
	Variables shell.Environment `arg:"env" doc:"Variables for npm."`
}

type installed struct {
	Name     string   `arg:"name" doc:"The package, with any version, range or tag after @; or its URL or path."`
	Packages []string `arg:"pkgs" doc:"Several packages, in place of name."`
	place
	Reinstall bool   `arg:"force_reinstall" doc:"Run npm install on every run."`
	Registry  string `arg:"registry" doc:"The registry's URL."`
}

// Kind implements state.Classified.
func (i *installed) Kind() state.Kind {
	if i.Reinstall {
		return state.Acts
	}
	return state.Describes
}

func (i *installed) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return tool.OrUnsure(i.plan(ctx, env))
}

func (i *installed) plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	argument, given := "pkgs", i.Packages
	if given == nil {
		argument, given = "name", []string{i.Name}
	}
	if err := edit.Operand(argument, given...); err != nil {
		return state.Plan{}, err
	}
	f, err := find(ctx, env.Host.View, i.Dir, i.User, i.Variables)
	if err != nil {
		return state.Plan{}, err
	}
	plan, onlyChecks := state.Plan{Comment: "The packages are installed"}, env.Drift || env.Rechecking
	args := []string{"install", "--"}
	var due []spec
	var lacking, open []string
	for _, text := range given {
		s := parseSpec(text)
		plan.Unsure = cmp.Or(plan.Unsure, f.unforeseen(env.Host.View, s.name))
		switch {
		case s.name != "" && !s.admits(f.version(env.Host.View, s.name)), i.Reinstall && !onlyChecks:
			lacking = append(lacking, s.String())
		case s.mayMove && !onlyChecks:
			open = append(open, s.String())
		default:
			continue
		}
		due, args = append(due, s), append(args, s.text)
	}
	switch {
	case len(due) == 0:
		return plan, nil
	case len(lacking) == 0:
		plan.Comment, plan.Unsure = "Install or update "+strings.Join(open, ", "), "only npm can tell what that stands for"
	default:
		plan.Comment, plan.Changes = "Install "+strings.Join(lacking, ", "), changes(lacking, nil)
		if env.UnknownEffects != "" && !i.Reinstall {
			plan.Unsure = env.UnknownEffects + " may install it"
		}
	}
	if err := f.requireNPM(ctx, env.Host.View); err != nil {
		return state.Plan{}, err
	}
	if i.Registry != "" { // it may hold a password, and other users can see a command line
		f.npm.Env = append(f.npm.Env, "npm_config_registry="+i.Registry)
	}
	env.Host.Act(f.action(args, due, func(added, gone []string, failed bool) host.Outcome {
		switch {
		case len(added)+len(gone) > 0:
			return host.Outcome{Changes: changes(added, gone)}
		case i.Reinstall && !failed:
			return host.Outcome{}
		}
		return host.Outcome{Unchanged: true, Changes: report.Changes{}, Comment: "npm changed no package"}
	}))
	return plan, nil
}

func changes(added, gone []string) report.Changes {
	return report.Changes{"old": tool.List(gone), "new": tool.List(added)}
}
