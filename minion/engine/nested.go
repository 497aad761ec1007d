package engine

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/sls"
	"kmaster/minion/state"
)

// This file lets a state in Python run other states. Those have no requisites, and are in the report only through it.

// Python is the tree's own Python.
type Python interface {
	state.Python
	// BeginState and EndState enclose each attempt of a state, whose time limit is in ctx.
	BeginState(ctx context.Context) (outer context.Context)
	EndState(outer context.Context)
}

// nesting returns nil for a task that runs no others.
func (r *run) nesting(t *task, env *state.Env, behind omitted, lookahead bool) *state.Nesting {
	if r.Python == nil || !t.InPython && t.Subject != state.Call {
		return nil
	}
	nesting := &state.Nesting{Python: r.Python, Chunk: t.Chunk}
	if behind.pending {
		nesting.PendingRequisite = "the change of a requisite"
	}
	nesting.RunState = func(ctx context.Context, definition *state.Definition, chunk *sls.Chunk, onlyPlan bool) report.State {
		chunk.Sensitive = env.Sensitive()
		inner := r.taskOf(state.Instance{Chunk: chunk, Definition: definition, Traits: &definition.Traits}, t.grains)
		inner.nested = true
		r.runNested(ctx, inner, behind, onlyPlan || lookahead)
		r.passOn(inner, t)
		return inner.report()
	}
	return nesting
}

func (r *run) runNested(ctx context.Context, inner *task, behind omitted, onlyPlan bool) {
	var outcome result
	if inner.invalid != nil {
		outcome = failed(inner.invalid)
	} else {
		outcome = r.attempt(ctx, inner, verdict{omitted: behind}, onlyPlan)
	}
	if err := r.Host.Flush(); err != nil {
		outcome = failed(err)
	}
	if inner.reboot != nil {
		outcome.status, outcome.comment = report.Failed, "Python cannot reboot the node; use a state of its own for that"
	}
	if outcome.succeeded() {
		r.withdraw(inner) // what it has noted for itself is done, and the outer state has noted the reactions
	}
	inner.result = &outcome
}

// passOn gives the outer task the secrets of an inner one. Python may put a diff under any key, so it gets none to hide.
func (r *run) passOn(inner, outer *task) {
	if inner.sensitive || r.touchesSecret(inner, nil) {
		outer.sensitive = true
		inner.result.changes = report.Mapping{Diff: func(any) any { return hiddenText }}.Changes(inner.result.changes)
		if inner.FormerValue != "" && inner.result.changes[inner.FormerValue] != nil {
			inner.result.changes[inner.FormerValue] = hiddenText
		}
	}
	if _, hide := DiffChoice(inner.Chunk); hide {
		inner.result.changes = report.Mapping{Diff: hideLines}.Changes(inner.result.changes)
	}
}
