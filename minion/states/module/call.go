package module

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/render"
	"kmaster/internal/report"
	"kmaster/internal/serial"
	"kmaster/internal/value"
	"kmaster/minion/calls"
	"kmaster/minion/host"
)

func isTemplateFunction(name string) bool { return render.IsPure(name) || calls.Exists(name) }

func runsCommand(function string) bool {
	return strings.HasPrefix(function, "cmd.") && function != "cmd.which" && function != "cmd.has_exec"
}

// action calls a template function, and adds what it returns to results.
func (c call) action(renderer *render.Renderer, results report.Changes) host.Action {
	action := host.Action{Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		answer, err := renderer.Call(ctx, c.Call)
		if err != nil {
			return host.Outcome{Unchanged: true}, err
		}
		if results[c.key], err = reportable(answer); err == nil && saysFailure(answer) {
			err = fmt.Errorf("%s returned a failure", c.Function)
		}
		return host.Outcome{Changes: results}, err
	}}
	if runsCommand(c.Function) {
		action.Unforeseen = host.CommandEffects
	}
	return action
}

func reportable(answer value.Value) (plain any, err error) {
	text, err := serial.JSON(answer, serial.JSONOptions{})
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
