package hostfunc

import (
	"context"
	"slices"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// AsState returns the state module.call, which carries out a function and leaves what that returns in answer.
func AsState(changer Changer, answer *value.Value) state.Definition {
	return state.Definition{
		Name: "module.call", Reach: state.FilesAndSystem, Traits: state.Traits{Subject: state.Call, Kind: state.Acts},
		New: func() state.Function { return &changeState{changer: changer, answer: answer} },
	}
}

// changeState is the state that plans a function, and asks for its answer once the steps are done.
type changeState struct {
	Name string `arg:"name"`

	changer Changer
	answer  *value.Value
}

type planner = func(context.Context, *state.Env) (state.Plan, error)

func (s *changeState) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return s.thenAnswer(s.changer.Plan)(ctx, env)
}

func (s *changeState) thenAnswer(own planner) planner {
	return func(ctx context.Context, env *state.Env) (state.Plan, error) {
		plan, err := own(ctx, env)
		switch {
		case err != nil:
		case env.Host.Staged() && slices.ContainsFunc(env.Host.Steps(), needsSystem):
			return state.Plan{}, host.ErrStaged
		case plan.Next != nil:
			plan.Next = s.thenAnswer(plan.Next)
		case !env.DryRun:
			env.Host.Act(host.Action{Harmless: true, Remote: true, Run: s.keepAnswer})
		}
		return plan, err
	}
}

func (s *changeState) keepAnswer(ctx context.Context, live *host.Live) (_ host.Outcome, err error) {
	*s.answer, err = s.changer.Result(ctx, live)
	return host.Outcome{Unchanged: true}, err
}

func needsSystem(step host.Step) bool {
	action, isAction := step.(host.Action)
	return isAction && !action.Remote
}
