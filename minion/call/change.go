package call

import (
	"context"
	"errors"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

// change runs a function that changes the host as the one state of a run. Only a dry run reports that state.
func (c *Call) change(ctx context.Context, job converge.Job, changer hostfunc.Changer) (node report.Node, reboot *state.Reboot) {
	var answer value.Value
	chunk := &sls.Chunk{ID: c.Name, Name: c.Name, Module: "module", Function: "call", Args: value.NewDict()}
	job.Compile = func(context.Context, *render.Renderer) ([]*sls.Chunk, error) { return []*sls.Chunk{chunk}, nil }
	job.OwnStates = []state.Definition{{
		Name: chunk.FunctionName(), Reach: state.FilesAndSystem, Traits: state.Traits{Subject: state.Call, Kind: state.Acts},
		New: func() state.Function { return &changeState{changer: changer, answer: &answer} },
	}}
	run := converge.Run(ctx, job)
	if job.Mode.IsDry() || len(run.Errors) > 0 || len(run.States) != 1 {
		return run.Node, nil
	}
	if run.Stop != nil {
		run.Status, reboot = report.NodeChanged, run.Stop.Asked
	}
	switch ran := run.States[0]; ran.Status {
	case report.OK, report.Changed:
		node = answered(run.Status, answer, 0)
	default: // a state that is skipped too, since the call has done nothing
		node = failure(errors.New(ran.Comment))
	}
	node.Warnings = run.Warnings
	return node, reboot
}

// changeState is the state that plans a function, and asks for its answer once the steps are done.
type changeState struct {
	Name string `arg:"name"`

	changer hostfunc.Changer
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
