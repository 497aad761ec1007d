package ssh

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// setAuthKeyFunc does what the state ssh_auth.present does.
type setAuthKeyFunc struct {
	authorized
	Key string `arg:"key,required"`

	answer string
}

func (f *setAuthKeyFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	keys, err := f.keys(ctx, env, "key", []string{f.Key})
	if err != nil {
		return state.Plan{}, err
	}
	plan, err := f.update(ctx, env, keys, func(string) bool { return false })
	f.answer = "no change"
	for _, k := range keys {
		if change := plan.Changes[k.key]; change == "New" {
			f.answer = "new"
		} else if change != nil {
			f.answer = "replace"
		}
	}
	return plan, err
}

func (f *setAuthKeyFunc) Result(context.Context, *host.Live) (value.Value, error) {
	return f.answer, nil
}
