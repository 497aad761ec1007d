package module

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// sequence is the calls that a state has yet to make.
type sequence struct {
	calls    []call
	failures []error // as in Salt, a function that returns a failure does not keep the next from running
}

// plan plans the first call. The next waits until that is done, or a start would miss that the unit has just been stopped.
func (s *sequence) plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	c := s.calls[0]
	plan := state.Plan{Comment: "Call " + c.Function}
	if c.changer == nil {
		env.Host.Act(s.callAction(c, env))
	} else {
		own, err := c.changer.Plan(ctx, env)
		if err != nil {
			return state.Plan{}, fmt.Errorf("%s: %w", c.Function, err)
		}
		plan.Unsure, plan.Failure = own.Unsure, own.Failure
		env.Host.Act(s.resultAction(c))
	}
	s.calls = s.calls[1:]
	if len(s.calls) > 0 {
		plan.Next = s.plan
		return plan, nil
	}
	env.Host.Act(host.Action{Harmless: true, Run: func(context.Context, *host.Live) (host.Outcome, error) {
		return host.Outcome{}, errors.Join(s.failures...)
	}})
	return plan, nil
}

// callAction calls a function that proposes no steps, and reports what it returns.
func (s *sequence) callAction(c call, env *state.Env) host.Action {
	action := host.Action{Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		answer, err := c.call(ctx, env)
		if err != nil {
			return host.Outcome{Unchanged: !c.inPython}, err
		}
		return s.outcome(c, answer)
	}}
	if c.definition.Effect == funcs.RunsCommand {
		action.UnknownEffects = host.CommandEffects
	}
	return action
}

func (c call) call(ctx context.Context, env *state.Env) (value.Value, error) {
	if !c.inPython {
		return env.Renderer.Call(ctx, c.Call)
	}
	// Python may change its arguments, which belong to the compiled state.
	args := value.DeepCopy(value.NewList(c.Args...)).(*value.List)
	return env.Python.CallFor(ctx, env, render.Call{Function: c.Function, Args: args.Items, Kwargs: value.DeepCopy(c.Kwargs).(*value.Dict)})
}

// resultAction follows the steps of a function that changes the host, and reports what that returns.
func (s *sequence) resultAction(c call) host.Action {
	return host.Action{Harmless: true, Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		answer, err := c.changer.Result(ctx, live)
		if err != nil {
			return host.Outcome{}, err
		}
		return s.outcome(c, answer)
	}}
}

func (s *sequence) outcome(c call, answer value.Value) (host.Outcome, error) {
	if saysFailure(answer) && !c.definition.FalseSucceeds {
		s.failures = append(s.failures, fmt.Errorf("%s returned a failure", c.Function))
	}
	result, err := reportable(answer)
	return host.Outcome{Changes: report.Changes{c.key: result}}, err
}

func reportable(answer value.Value) (plain any, err error) {
	text, err := codec.JSON(answer, codec.JSONOptions{})
	if err == nil {
		err = json.Unmarshal([]byte(text), &plain)
	}
	return plain, err
}

// saysFailure is Salt's rule: False, or a mapping that has, at any depth, a result of False or a retcode other than 0.
func saysFailure(answer value.Value) bool {
	mapping, ok := answer.(*value.Dict)
	if !ok {
		return value.TypeName(answer) == "bool" && !value.Truth(answer)
	}
	if code, has := mapping.Lookup("retcode"); has && !value.Equal(code, 0) {
		return true
	}
	if result, isBool := mapping.Get("result").(bool); isBool && !result {
		return true
	}
	return slices.ContainsFunc(mapping.Values(), func(nested value.Value) bool {
		_, isMapping := nested.(*value.Dict)
		return isMapping && saysFailure(nested)
	})
}
