package event

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

type sendFunc struct {
	hostfunc.ReturnsTrue
	Tag         string      `arg:"tag,required"`
	Data        *value.Dict `arg:"data"`
	WithEnv     selection   `arg:"with_env"`
	WithGrains  selection   `arg:"with_grains"`
	WithPillar  selection   `arg:"with_pillar"`
	WithEnvOpts bool        `arg:"with_env_opts"`
	Keywords    *value.Dict `arg:"**"`
}

func (f *sendFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	return state.Plan{}, proposeSend(env, message{
		tagArgument: "tag", tag: f.Tag, data: f.Data, keywords: f.Keywords,
		environ: f.WithEnv, grains: f.WithGrains, pillar: f.WithPillar, envOpts: f.WithEnvOpts,
	})
}

type fireMasterFunc struct {
	hostfunc.ReturnsTrue
	Data *value.Dict `arg:"data,required"`
	Tag  string      `arg:"tag,required"`
}

func (f *fireMasterFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	return state.Plan{}, proposeSend(env, message{tagArgument: "tag", tag: f.Tag, data: f.Data})
}

func proposeSend(env *state.Env, m message) error {
	action, err := m.action(env, false)
	if err == nil {
		env.Host.Act(action)
	}
	return err
}
