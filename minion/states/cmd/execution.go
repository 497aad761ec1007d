package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/report"
	"kmaster/minion/accounts"
	"kmaster/minion/host"
	"kmaster/minion/process"
	"kmaster/minion/shell"
	"kmaster/minion/state"
)

// execution is how a command runs and how its ending is judged.
type execution struct {
	shell.Options
	Group         string        `arg:"group" doc:"The group to run as."`
	Stdin         string        `arg:"stdin" doc:"Text for the command's standard input."`
	Timeout       time.Duration `arg:"timeout" doc:"Seconds after which the command and all it started are killed."`
	IgnoreTimeout bool          `arg:"ignore_timeout" doc:"Take a timeout as success."`
	HideOutput    bool          `arg:"hide_output" doc:"Leave the output out of the report."`
	Stateful      bool          `arg:"stateful" doc:"The output's last line says changed=yes or no, and may add comment=TEXT; or all of it is JSON."`
	SuccessCodes  []string      `arg:"success_retcodes" doc:"Exit codes besides 0 that mean success."`
	SuccessStdout []string      `arg:"success_stdout" doc:"Texts in the standard output that mean success."`
	SuccessStderr []string      `arg:"success_stderr" doc:"Texts in the standard error that mean success."`
}

type (
	ending  = process.Result
	starter func(context.Context, process.Command) (ending, error)
)

// propose adds the action that runs a command. launch prepares the process and hands it to its starter.
func (e *execution) propose(
	ctx context.Context, env *state.Env, name string, launch func(context.Context, starter) (ending, error),
) (state.Plan, error) {
	_, err := e.uid(ctx, env)
	if err := cmp.Or(err, e.checkGroup(ctx, env), e.checkFolder(env)); err != nil {
		return state.Plan{}, err
	}
	env.Host.Act(host.Action{
		Unforeseen: host.CommandEffects,
		Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			ended, err := launch(ctx, func(ctx context.Context, command process.Command) (ending, error) {
				command.Group, command.Stdin, command.Timeout = e.Group, e.Stdin, e.Timeout
				return live.Run(ctx, command)
			})
			if err != nil && ended == (ending{}) {
				return host.Outcome{Unchanged: true}, err
			}
			outcome, verdict := e.judge(ended)
			if err == nil {
				err = verdict
			}
			return outcome, err
		},
	})
	plan := state.Plan{Comment: "Run the command", Changes: report.Changes{"cmd": name}}
	if e.Stateful {
		plan.Unsure = "the command says itself whether it changes anything"
	}
	return plan, nil
}

// uid returns the user that the command runs as.
func (e *execution) uid(ctx context.Context, env *state.Env) (int, error) {
	if e.RunAs == "" {
		return os.Geteuid(), nil
	}
	user, err := accounts.LookupUser(ctx, env.Host.View, e.RunAs)
	if err != nil {
		return 0, &state.ArgumentError{Name: "runas", Err: err}
	}
	return user.UID, nil
}

func (e *execution) checkGroup(ctx context.Context, env *state.Env) error {
	if e.Group == "" {
		return nil
	}
	if _, err := accounts.LookupGroup(ctx, env.Host.View, e.Group); err != nil {
		return &state.ArgumentError{Name: "group", Err: err}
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
	return &state.ArgumentError{Name: "cwd", Err: err}
}

func (e *execution) judge(ended ending) (host.Outcome, error) {
	stdout, stderr := strings.TrimRight(ended.Stdout, " \t\r\n"), strings.TrimRight(ended.Stderr, " \t\r\n")
	outcome := host.Outcome{Changes: report.Changes{"retcode": ended.Code, "stdout": stdout, "stderr": stderr}}
	var err error
	switch {
	case ended.TimedOut && !e.IgnoreTimeout:
		err = fmt.Errorf("the command timed out after %s", e.Timeout)
	case ended.TimedOut:
	case ended.Code != 0 && !slices.Contains(e.SuccessCodes, strconv.Itoa(ended.Code)) &&
		!containsAny(stdout, e.SuccessStdout) && !containsAny(stderr, e.SuccessStderr):
		err = errors.New("the command exited with code " + strconv.Itoa(ended.Code))
	case e.Stateful:
		err = readSelfReport(stdout, &outcome)
	}
	if e.HideOutput && outcome.Changes != nil {
		outcome.Changes["stdout"], outcome.Changes["stderr"] = "", ""
	}
	return outcome, err
}

func containsAny(output string, texts []string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(output, text) })
}
