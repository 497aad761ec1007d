// Package database has what the states for database servers and brokers share: their settings, and what a dry run
// knows of a server that it leaves unchanged.
package database

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
)

// Setting returns a top key such as mysql.user, from where config.option finds it, or "".
func Setting(grains, pillar *value.Dict, key string) string {
	master, _ := pillar.Get("master").(*value.Dict)
	for _, layer := range []*value.Dict{grains, pillar, master} {
		if found := layer.Get(key); value.Truth(found) {
			return value.Str(found)
		}
	}
	return ""
}

// Known returns what an earlier state of a dry run predicts under key. Without a prediction it asks the server.
func Known[T any](view host.View, key any, ask func() (T, error)) (T, error) {
	if fact, predicted := host.Fact[T](view, key); predicted {
		return fact, nil
	}
	return ask()
}

// Act proposes a change of a server. A dry run assumes the facts in its place.
func Act(env *state.Env, predicted host.Facts, run func(context.Context, *host.Live) error) {
	env.Host.Act(host.Action{
		Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			if err := run(ctx, live); err != nil {
				return host.Outcome{Unchanged: true, Changes: map[string]any{}}, err
			}
			return host.Outcome{}, nil
		},
		Predict: func(facts host.Facts) {
			for key, fact := range predicted {
				facts.Assume(key, fact)
			}
		},
	})
}

type unreachableError struct{ error }

// Unreachable is the error of a server that does not answer, or does not let us in. An earlier package or command may
// mend that, so host.IsMissing holds for it.
func Unreachable(format string, args ...any) error {
	return unreachableError{fmt.Errorf(format, args...)}
}

func (e unreachableError) Unwrap() []error { return []error{e.error, fs.ErrNotExist} }

// Unsure is the error of a question that only a dry run cannot answer, with the reason.
type Unsure string

func (u Unsure) Error() string { return string(u) }

// Conclude turns the errors for which a dry run cannot know the outcome into a plan that says so.
func Conclude(env *state.Env, plan state.Plan, err error) (state.Plan, error) {
	if reason, ok := errors.AsType[Unsure](err); ok {
		return state.Plan{Unsure: string(reason), Comment: "The server is asked in the apply"}, nil
	}
	if _, ok := errors.AsType[unreachableError](err); ok && env.DryRun {
		for unit, setting := range host.AllFacts[systemd.Switch, systemd.Setting](env.Host.View) {
			if unit.Aspect == systemd.Active && setting.On {
				return state.Plan{Unsure: "an earlier state starts a service", Comment: "So far, " + err.Error()}, nil
			}
		}
	}
	return plan, err
}
