package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/render"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// This file has a state look at the host again after it has acted, since a program may exit with 0 and not do its job.
// File steps need no such look: the host makes those system calls itself, and sees each fail.

// changesSystem reports whether a step is an action that leaves something behind.
func changesSystem(step host.Step) bool {
	action, ok := step.(host.Action)
	return ok && !action.Harmless
}

func (r *run) convergeAndRecheck(ctx context.Context, t *task, function state.Function, v verdict, lookahead bool) result {
	var renders *render.Recording
	if t.Definition.Reach != state.Files { // the others have no such actions, and may render a whole folder
		ctx, renders = render.Record(ctx)
	}
	before := r.history.Now()
	r.acted = false
	outcome := r.converge(ctx, t, function, v, lookahead)
	if r.acted && t.reboot == nil && outcome.succeeded() && t.needsRecheck(outcome) {
		if renders != nil {
			renders.Replay()
		}
		r.history.Visit(before, func() { r.recheck(ctx, t, function, &outcome) })
	}
	return outcome
}

// needsRecheck reports whether a task that has just acted must now have nothing left to do.
func (t *task) needsRecheck(outcome result) bool {
	if own := t.listenerOf; own != nil && (own.result == nil || own.result.gated || !own.result.succeeded()) {
		return false // a reaction does not make up for a state that has not run
	}
	kind := t.Kind()
	return kind == state.Describes || kind == state.Follows && outcome.changed // it acts on every run, to learn what is newest
}

// recheck plans a state again, and fails it if it would still change. The plan goes nowhere, and the outcome keeps its
// changes, so that what they call for is still pending and they can be undone.
func (r *run) recheck(ctx context.Context, t *task, function state.Function, outcome *result) {
	defer r.Host.RecordReads(r.Host.RecordReads(nil))
	defer r.Host.TakeOpened()
	r.Host.DropCaches()
	env := r.newEnv(t, omitted{})
	env.Rechecking, env.FollowUpPending = true, false
	plan, _, err := r.clock.plan(ctx, env, function.Plan)
	_, skips := errors.AsType[state.Skip](err)
	var problem string
	switch {
	case skips:
		return
	case err != nil:
		problem, t.privacy.erred = "Its effect could not be confirmed: "+t.explain(err).Error(), true
	case plan.Failure != "":
		problem, t.privacy.erred = "The node is still not as declared: "+plan.Failure, true
	case len(plan.Changes) > 0 || slices.ContainsFunc(env.Host.Steps(), isChange):
		problem = "That reported success, but the node is still not as declared. Left to do: " + plan.Comment + differing(plan)
	default:
		return
	}
	outcome.status, outcome.comment = report.Failed, outcome.comment+". "+problem
}

func isChange(step host.Step) bool {
	_, isAction := step.(host.Action)
	return !isAction || changesSystem(step)
}

// differing names the changes that a plan's comment does not. Their values may be private, and are left out.
func differing(plan state.Plan) string {
	const enough = 10
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(plan.Changes)), func(name string) bool {
		return name == "diff" || strings.Contains(plan.Comment, name)
	})
	if len(names) == 0 {
		return ""
	}
	if len(names) > enough {
		names = append(names[:enough], "and more")
	}
	return " (" + strings.Join(names, ", ") + ")"
}
