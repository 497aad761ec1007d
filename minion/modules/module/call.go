package module

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/calls"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

func isTemplateFunction(name string) bool { return render.IsPure(name) || calls.Exists(name) }

func runsCommand(function string) bool {
	return strings.HasPrefix(function, "cmd.") && function != "cmd.which" && function != "cmd.has_exec"
}

// sequence is the calls that a state has yet to make.
type sequence struct {
	calls    []call
	failures []error // as in Salt, a function that returns a failure does not keep the next from running
}

// plan plans the first call. The next waits until that is done, or a start would miss that the unit has just been stopped.
func (s *sequence) plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	c := s.calls[0]
	plan := state.Plan{Comment: "Call " + c.Function}
	if c.actor == nil {
		env.Host.Act(s.action(c, env.Renderer))
	} else {
		own, err := c.act(ctx, env)
		if err != nil {
			return state.Plan{}, fmt.Errorf("%s: %w", c.Function, err)
		}
		plan.Unsure, plan.Failure = own.Unsure, own.Failure
	}
	if s.calls = s.calls[1:]; len(s.calls) > 0 {
		plan.Next = s.plan
		return plan, nil
	}
	env.Host.Act(host.Action{Harmless: true, Run: func(context.Context, *host.Live) (host.Outcome, error) {
		return host.Outcome{}, errors.Join(s.failures...)
	}})
	return plan, nil
}

// action calls a template function, and reports what it returns.
func (s *sequence) action(c call, renderer *render.Renderer) host.Action {
	action := host.Action{Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		answer, err := renderer.Call(ctx, c.Call)
		if err != nil {
			return host.Outcome{Unchanged: true}, err
		}
		if saysFailure(answer) {
			s.failures = append(s.failures, fmt.Errorf("%s returned a failure", c.Function))
		}
		result, err := reportable(answer)
		return host.Outcome{Changes: report.Changes{c.key: result}}, err
	}}
	if runsCommand(c.Function) {
		action.Unforeseen = host.CommandEffects
	}
	return action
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
