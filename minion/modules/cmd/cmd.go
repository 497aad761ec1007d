// Package cmd has the states that run a command or a script.
package cmd

import (
	"context"
	"fmt"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/render"
	"kmaster/minion/host"
	"kmaster/minion/kit/shell"
	"kmaster/minion/state"
)

// Definitions lists the cmd functions.
func Definitions() []state.Definition {
	define := func(name, summary string, create func() state.Function) state.Definition {
		noEffect := noEffectOnCommands()
		noEffect["ignore_retcode"] = "It only keeps a failure out of Salt's log; success_retcodes makes one a success."
		unsupported := []string{"root", "python_shell=True", "pillar", "pillar_override", "pillarenv=base", "stdout", "stderr", "with_communicate=True"}
		traits := state.Traits{Subject: state.Command, Kind: state.Acts, RunsCommand: true, IgnoresUnknown: true, SelfContained: true}
		if strings.HasSuffix(name, "script") {
			unsupported = append(unsupported, "retcode=False")
			traits.Roles, traits.SelfContained = map[string]state.Role{"name": state.ScriptURL}, false
		}
		return state.Definition{Name: "cmd." + name, Summary: summary, New: create, Traits: traits, Unsupported: unsupported, NoEffect: noEffect}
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
	Name   string `arg:"name" doc:"The command line."`
	Engine string `arg:"template" doc:"jinja renders name and cwd as templates."`
	execution
}

func (r *run) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	line, how := r.Name, r.execution
	if err := expand(ctx, env.Renderer, r.Engine, &line, &how.Dir, &how.Stateful.test); err != nil {
		return state.Plan{}, err
	}
	if job, ok := env.Self.JobOf(line); ok && (r.RunAs == "" || r.RunAs == "root") {
		env.Host.Act(env.Self.Action(job))
		return state.Plan{Comment: env.Self.Describe(job), Changes: report.Changes{"cmd": line}}, nil
	}
	launch := func(line string) launcher {
		return func(ctx context.Context, start shell.Runner) (ending, error) {
			return how.Run(ctx, start, how.Command(line))
		}
	}
	plan, err := how.propose(ctx, env, line, launch(line), launch(how.Stateful.test))
	if line != r.Name || how.Dir != r.Dir {
		rendered := host.Text(how.Dir + "\x00" + line)
		plan.Input = &rendered
	}
	return plan, err
}

func (r *run) React(ctx context.Context, env *state.Env) (state.Plan, error) { return r.Plan(ctx, env) }

var waiting = state.Plan{Comment: "No watched state changed"}

type wait struct{ run }

func (*wait) Plan(context.Context, *state.Env) (state.Plan, error) { return waiting, nil }

type waitScript struct{ script }

func (*waitScript) Plan(context.Context, *state.Env) (state.Plan, error) { return waiting, nil }

// expand renders texts in place, for the template argument of a command.
func expand(ctx context.Context, renderer *render.Renderer, engine string, texts ...*string) error {
	if engine == "" || engine == "False" {
		return nil
	}
	if !strings.EqualFold(strings.TrimSpace(engine), "jinja") {
		return arguments.Unsupported("template", "the template engine %s is not supported; there is only jinja", engine)
	}
	for _, text := range texts {
		rendered, err := renderer.Text(ctx, "the command", *text, nil)
		if err != nil {
			return fmt.Errorf("template: %w", err)
		}
		*text = rendered
	}
	return nil
}
