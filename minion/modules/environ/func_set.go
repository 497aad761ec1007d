package environ

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type setenvFunc struct {
	Variables *value.Dict `arg:"environ,required"`
	options

	result *value.Dict
}

func (f *setenvFunc) Plan(_ context.Context, env *state.Env) (_ state.Plan, err error) {
	f.result, err = f.set(env, f.Variables)
	return state.Plan{}, err
}

func (f *setenvFunc) Result(context.Context, *host.Live) (value.Value, error) { return f.result, nil }

type setvalFunc struct {
	Key         string      `arg:"key,required"`
	Value       value.Value `arg:"val,required"`
	FalseUnsets bool        `arg:"false_unsets"`

	result *value.Dict
}

func (f *setvalFunc) Plan(_ context.Context, env *state.Env) (_ state.Plan, err error) {
	f.result, err = options{FalseUnsets: f.FalseUnsets}.set(env, value.NewDict(f.Key, f.Value))
	return state.Plan{}, err
}

func (f *setvalFunc) Result(context.Context, *host.Live) (value.Value, error) {
	return f.result.Get(f.Key), nil
}
