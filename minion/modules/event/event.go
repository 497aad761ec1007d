// Package event has the states and functions that send a tree's own events to the master.
package event

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// Definitions lists the event states.
func Definitions() []state.Definition {
	define := func(name, summary string, create func() state.Function) state.Definition {
		return state.Definition{
			Name: "event." + name, Summary: summary, New: create, Reach: state.FilesAndSystem, Unsupported: []string{"preload"},
			Traits: state.Traits{Subject: state.Nothing, Kind: state.Acts, Writing: state.NoText, IgnoresUnknown: true},
		}
	}
	sending := func() state.Function { return &send{ShowChanged: true} }
	waiting := define("wait", "Sends an event when a watched state changes.", func() state.Function { return &wait{send{ShowChanged: true}} })
	waiting.NoEffect = map[string]string{"sfun": "Salt sets it for its own use."}
	return []state.Definition{
		define("send", "Sends an event to the master. Any other argument becomes a key of its data.", sending),
		define("fire_master", "The same as event.send.", sending),
		waiting,
	}
}

type send struct {
	Name        string      `arg:"name" doc:"The event's tag."`
	Data        *value.Dict `arg:"data" doc:"A mapping to send."`
	WithEnv     selection   `arg:"with_env" doc:"True, or a list of names: add the minion's environment variables under environ."`
	WithGrains  selection   `arg:"with_grains" doc:"True, or a list of keys: add the grains under grains."`
	WithPillar  selection   `arg:"with_pillar" doc:"True, or a list of keys: add the pillar under pillar, with its secrets masked."`
	WithEnvOpts bool        `arg:"with_env_opts" doc:"Add saltenv and pillarenv."`
	ShowChanged bool        `arg:"show_changed" doc:"False reports the state as unchanged."`

	extra *value.Dict
}

// TakeExtra implements state.ExtraTaker.
func (s *send) TakeExtra(extra *value.Dict) bool {
	s.extra = extra
	return true
}

func (s *send) message() message {
	return message{
		tagArgument: "name", tag: s.Name, data: s.Data, keywords: s.extra,
		environ: s.WithEnv, grains: s.WithGrains, pillar: s.WithPillar, envOpts: s.WithEnvOpts,
	}
}

func (s *send) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	action, err := s.message().action(env, !s.ShowChanged)
	if err != nil {
		return state.Plan{}, err
	}
	plan := state.Plan{Comment: "Send the event"}
	if s.ShowChanged {
		data, err := reportable(s.Data, env)
		if err != nil {
			return state.Plan{}, err
		}
		plan.Changes = report.Changes{"tag": s.Name, "data": data}
	}
	if s.ShowChanged || !env.DryRun { // a dry run takes any action for a change
		env.Host.Act(action)
	}
	return plan, nil
}

func (s *send) React(ctx context.Context, env *state.Env) (state.Plan, error) {
	return s.Plan(ctx, env)
}

type wait struct{ send }

func (w *wait) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	_, _, err := w.message().encode(env)
	return state.Plan{Comment: "No watched state changed"}, err
}
