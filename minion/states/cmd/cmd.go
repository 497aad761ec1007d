// Package cmd has the states that run a command or a script.
package cmd

import (
	"context"

	"kmaster/internal/report"
	"kmaster/minion/state"
)

// Definitions lists the cmd functions.
func Definitions() []state.Definition {
	define := func(name, summary string, create func() state.Function) state.Definition {
		return state.Definition{
			Name: "cmd." + name, Summary: summary, New: create,
			Unsupported: []string{"root", "password", "bg=False", "clean_env=False"},
			Ignored:     []string{"output_loglevel", "use_vt", "quiet", "ignore_retcode", "python_shell"},
		}
	}
	return []state.Definition{
		define("run", "Runs a command in a shell.", func() state.Function { return &run{} }),
		define("wait", "Runs a command when a watched state changes.", func() state.Function { return &wait{} }),
		define("watch", "The same as cmd.wait.", func() state.Function { return &wait{} }),
		define("script", "Fetches a script and runs it.", func() state.Function { return &script{} }),
		define("wait_script", "Fetches a script and runs it when a watched state changes.", func() state.Function { return &waitScript{} }),
	}
}

type run struct {
	Name string `arg:"name" doc:"The command line."`
	execution
}

func (r *run) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if job, ok := env.Self.Asked(r.Name); ok && (r.RunAs == "" || r.RunAs == "root") {
		env.Host.Act(env.Self.Action(job))
		return state.Plan{Comment: env.Self.Describe(job), Changes: report.Changes{"cmd": r.Name}}, nil
	}
	return r.propose(ctx, env, r.Name, func(ctx context.Context, start starter) (ending, error) {
		return start(ctx, r.Command(r.Name))
	})
}

func (r *run) React(ctx context.Context, env *state.Env) (state.Plan, error) { return r.Plan(ctx, env) }

var waiting = state.Plan{Comment: "No watched state changed"}

type wait struct{ run }

func (*wait) Plan(context.Context, *state.Env) (state.Plan, error) { return waiting, nil }

type waitScript struct{ script }

func (*waitScript) Plan(context.Context, *state.Env) (state.Plan, error) { return waiting, nil }
