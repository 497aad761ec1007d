// Package tool runs the system programs that state functions are built on.
package tool

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"os/user"

	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// Require fails with state.Missing unless a program is installed.
func Require(program string) error {
	if _, err := exec.LookPath(program); errors.Is(err, exec.ErrNotFound) {
		return state.Missing("the program %s is not installed", program)
	}
	return nil
}

// Query runs a program that only looks, with its messages in English. An answer that was cut is an error.
func Query(ctx context.Context, env *state.Env, command process.Command) (process.Result, error) {
	if err := Require(command.Argv[0]); err != nil {
		return process.Result{}, err
	}
	command.Env = append([]string{"LC_ALL=C"}, command.Env...)
	result, err := env.Host.Query(ctx, command)
	if err == nil && len(result.Stdout) > process.MaxOutput {
		err = fmt.Errorf("the answer of %s is past the limit of 1 MiB for captured output", command.Argv[0])
	}
	return result, err
}

// Action returns the action that runs commands in turn, up to the first that fails.
// A failure withdraws the planned changes from the report, as they have not come about.
func Action(commands ...process.Command) host.Action {
	return host.Action{Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		for i, command := range commands {
			if err := live.Must(ctx, command); err != nil {
				return host.Outcome{Unchanged: i == 0, Changes: map[string]any{}}, err
			}
		}
		return host.Outcome{}, nil
	}}
}

// Account looks up a user. If only a dry run's prediction has it, no program knows it yet.
func Account(ctx context.Context, env *state.Env, name string) (account accounts.User, onlyPredicted bool, err error) {
	account, err = accounts.LookupUser(ctx, env.Host.View, name)
	if err != nil || !accounts.IsPredicted(env.Host.View, name) {
		return account, false, err
	}
	_, absence := user.Lookup(name)
	return account, absence != nil, nil
}
