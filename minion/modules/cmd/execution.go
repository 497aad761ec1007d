package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/kit/shell"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// execution is how a command runs and how its ending is judged.
type execution struct {
	shell.Invocation
	IgnoreTimeout bool     `arg:"ignore_timeout" doc:"Take a timeout as success."`
	Stateful      stateful `arg:"stateful" doc:"The output's last line says changed=yes or no, and may add comment=TEXT; or all of it is JSON. True, or a list with test_name: what a dry run runs in place of name."`
}

type (
	ending = process.Result
	// launcher prepares a process and has start run it.
	launcher func(ctx context.Context, start shell.Runner) (ending, error)
)

// propose adds the action that runs a command. In a dry run, test may run to tell whether that would change anything.
func (e *execution) propose(ctx context.Context, env *state.Env, name string, launch, test launcher) (state.Plan, error) {
	_, err := e.uid(ctx, env)
	if err := cmp.Or(err, e.checkGroup(ctx, env), e.CheckDir(), e.checkFolder(env)); err != nil {
		return state.Plan{}, err
	}
	plan := state.Plan{Comment: "Run the command", Changes: report.Changes{"cmd": name}}
	switch {
	case !e.Stateful.on || !env.DryRun:
	case e.Stateful.test == "" || env.Host.Staged():
		plan.Unsure = "the command says itself whether it changes anything"
	case env.UnknownEffects != "" || env.Host.Pending("/"):
		plan.Unsure = "test_name cannot be tried until earlier changes are made"
	default:
		outcome, err := e.judge(test(ctx, env.Host.Query))
		if err != nil {
			return state.Plan{}, fmt.Errorf("test_name: %w", err)
		}
		plan.Comment = cmp.Or(outcome.Comment, plan.Comment)
		if outcome.Unchanged {
			return state.Plan{Comment: cmp.Or(outcome.Comment, "test_name says that nothing would change")}, nil
		}
	}
	env.Host.Act(host.Action{
		UnknownEffects: host.CommandEffects,
		Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			return e.judge(launch(ctx, live.Run))
		},
	})
	return plan, nil
}

// uid returns the user that the command runs as.
func (e *execution) uid(ctx context.Context, env *state.Env) (int, error) {
	if e.RunAs == "" {
		return os.Geteuid(), nil
	}
	user, err := accounts.LookupUser(ctx, env.Host.View, e.RunAs)
	if err != nil {
		return 0, &arguments.Error{Name: "runas", Err: err}
	}
	return user.UID, nil
}

func (e *execution) checkGroup(ctx context.Context, env *state.Env) error {
	if e.Group == "" {
		return nil
	}
	if _, err := accounts.LookupGroup(ctx, env.Host.View, e.Group); err != nil {
		return &arguments.Error{Name: "group", Err: err}
	}
	return nil
}

func (e *execution) checkFolder(env *state.Env) error {
	if e.Dir == "" {
		return nil
	}
	info, err := env.Host.Stat(e.Dir)
	switch {
	case host.IsMissing(err):
		err = state.Missing("the folder %s does not exist", e.Dir)
	case err == nil && !info.IsDir():
		err = fmt.Errorf("%s is not a folder", e.Dir)
	case err == nil:
		return nil
	}
	return &arguments.Error{Name: "cwd", Err: err}
}

func (e *execution) judge(ended ending, err error) (host.Outcome, error) {
	if err != nil && ended == (ending{}) {
		return host.Outcome{Unchanged: true}, err
	}
	if e.Background {
		return host.Outcome{Comment: "Start the command in the background"}, nil
	}
	outcome := host.Outcome{Changes: report.Changes{"retcode": ended.Code, "stdout": ended.Stdout, "stderr": ended.Stderr}}
	switch {
	case err != nil:
	case ended.TimedOut && !e.IgnoreTimeout:
		err = fmt.Errorf("the command timed out after %s", e.Timeout)
	case ended.TimedOut:
	case ended.Code != 0:
		err = fmt.Errorf("the command exited with code %d", ended.Code)
	case e.Stateful.on:
		err = readSelfReport(ended.Stdout, &outcome)
	}
	if e.HideOutput && outcome.Changes != nil {
		outcome.Changes = report.Changes{"retcode": ended.Code, "stdout": "", "stderr": ""}
	}
	return outcome, err
}

// QuotesOutput implements state.OutputQuoter: a stateful command writes the comment.
func (e *execution) QuotesOutput() bool { return e.Stateful.on }
