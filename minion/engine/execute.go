package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/base/wait"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// execute runs a task whose requisites let it, as often as its retry allows.
func (r *run) execute(ctx context.Context, t *task, v verdict) result {
	if r.Progress != nil {
		r.Progress(min(r.restored+len(r.finished), len(r.tasks)), len(r.tasks), t.label)
	}
	started := time.Now()
	retry, before := t.options.Retry, r.history.Now()
	outcome := r.attempt(ctx, t, v, false)
	var history strings.Builder
	for attempt := 1; attempt < retry.Attempts && !r.Mode.IsDry() && t.reboot == nil && outcome.succeeded() != retry.Until; attempt++ {
		if !r.mayRetry() || wait.Sleep(ctx, retry.Interval+rand.N(retry.Splay+1)) != nil {
			break
		}
		r.Host.DropCaches()
		r.history.Rewind(before)
		fmt.Fprintf(&history, "Attempt %d: %s\n", attempt, outcome.comment)
		earlier := outcome
		outcome = r.attempt(ctx, t, v, false)
		if earlier.changed && !outcome.changed {
			outcome.changed, outcome.changes = true, earlier.changes
			if outcome.status == report.OK {
				outcome.status = report.Changed
			}
		}
	}
	outcome.comment = history.String() + outcome.comment
	outcome.started, outcome.duration = started, time.Since(started)
	return outcome
}

// attempt runs a task once. A lookahead, which a prereq asks for, stops at the plan.
func (r *run) attempt(ctx context.Context, t *task, v verdict, lookahead bool) result {
	if lookahead { // as in Salt, its templates see a dry run
		defer r.history.Rewind(r.history.Now())
		r.Renderer.SetTest(true)
	}
	secretReads := r.Renderer.SecretReads()
	function, err := r.decode(t)
	if err != nil {
		return failed(err)
	}
	t.sensitive = t.sensitive || r.Renderer.SecretReads() != secretReads
	if r.Host.View().Staged() && (t.Definition.Reach == state.System || (t.options.LiveOnly && r.Mode != Preview)) {
		return skipped()
	}
	limit := r.Timeout
	if arguments.Takes(function, "timeout") {
		limit += t.options.Timeout
	} else if t.options.Timeout > 0 {
		limit = t.options.Timeout
	}
	ctx, stop := r.clock.start(ctx, limit)
	defer stop()
	if r.Python != nil {
		defer r.Python.EndState(r.Python.BeginState(ctx))
	}

	guards, err := r.checkGuards(ctx, t, v.omitted)
	switch {
	case errors.Is(err, host.ErrStaged):
		return skipped()
	case err != nil:
		return failed(err)
	case guards.heldBy != "":
		held := result{status: report.OK, comment: guards.heldBy, omitted: v.omitted}
		if !lookahead && !arguments.Takes(function, "check_cmd") {
			r.check(ctx, t, &held)
		}
		return held
	case guards.unsure != "":
		v.unsure = guards.unsure
	case r.uncertain[t.subject()]:
		v.unsure = "an earlier state may or may not change " + t.Chunk.Name
	}
	if len(t.slots) > 0 {
		var unfilled *result
		function, unfilled = r.fillSlots(ctx, t, v, lookahead)
		if unfilled != nil {
			return *unfilled
		}
	}
	outcome := r.convergeAndRecheck(ctx, t, function, v, lookahead)
	if !lookahead && t.reboot == nil && !arguments.Takes(function, "check_cmd") {
		r.check(ctx, t, &outcome)
	}
	t.sensitive = t.sensitive || r.Renderer.SecretReads() != secretReads
	return outcome
}

func skipped() result {
	return result{status: report.Skipped, comment: "Needs the live system, and this node is staged"}
}

// converge carries out the function's own plan and then, if that has not done the job, its reaction.
func (r *run) converge(ctx context.Context, t *task, function state.Function, v verdict, lookahead bool) result {
	reactor, reacts := function.(state.Reactor)
	own := result{status: report.OK}
	switch {
	case t.listenerOf == nil:
		var plan state.Plan
		own, plan = r.carryOut(ctx, t, function.Plan, v, lookahead)
		if own.changed && t.has(onChanges, onChangesAny) {
			own.comment += v.changed.reason()
		}
		if !reacts || t.reboot != nil || v.react.level == no || !own.succeeded() || (own.changed && !plan.StillReact) {
			return own
		}
	case !reacts:
		return failed(t.explain(arguments.Invalid("listen", "%s has no reaction; use onchanges", t.Definition.Name)))
	}
	if v.react.level == maybe && v.unsure == "" {
		v.unsure = "whether it reacts depends on " + v.react.String()
	}
	reaction, _ := r.carryOut(ctx, t, reactor.React, v, lookahead)
	if reaction.changed {
		reaction.comment += v.react.reason()
	}
	return reaction.after(own)
}

// after adds what an earlier plan of the same state has changed.
func (r *result) after(earlier result) result {
	both := *r
	if !earlier.changed {
		return both
	}
	if r.succeeded() && (earlier.status == report.Changed || !r.changed) {
		both.status = earlier.status
	}
	both.changes = report.Changes{}
	maps.Copy(both.changes, earlier.changes)
	maps.Copy(both.changes, r.changes)
	both.changed, both.pending, both.comment = true, earlier.pending, earlier.comment+". "+r.comment
	return both
}

type planner func(context.Context, *state.Env) (state.Plan, error)

// carryOut makes a plan and any that follow from it, each once the host has the steps of the last.
func (r *run) carryOut(ctx context.Context, t *task, makePlan planner, v verdict, lookahead bool) (result, state.Plan) {
	outcome, plan := r.carryOutOne(ctx, t, makePlan, v, lookahead)
	for plan.Next != nil && outcome.succeeded() && !lookahead {
		var next result
		v.omitted = outcome.omitted
		next, plan = r.carryOutOne(ctx, t, plan.Next, v, lookahead)
		outcome = next.after(outcome)
	}
	return outcome, plan
}

// carryOutOne makes one plan and hands its steps to the host.
func (r *run) carryOutOne(ctx context.Context, t *task, makePlan planner, v verdict, lookahead bool) (result, state.Plan) {
	if err := r.flushBefore(t); err != nil {
		return failed(err), state.Plan{}
	}
	env := r.newEnv(t, v.omitted)
	env.Nesting = r.nesting(t, env, v.omitted, lookahead)
	r.Host.TakeOpened()
	plan, abandoned, err := r.clock.plan(ctx, env, makePlan)
	if abandoned {
		return failed(err), plan
	}
	r.renewal.note(env.Renewal())
	if err == nil && env.ProposedReboot() != nil && plan.Next != nil {
		err = errRebootNotLast
	}
	if err == nil {
		env.Host.LimitReads(ctx)
		err = r.skipForHotfix(t, env.Host)
	}
	r.notePlan(t, env, plan, err)
	if err != nil {
		return r.unplanned(t, err, v, lookahead), plan
	}
	r.trackSecrets(t, env)
	r.takeWarnings(t, env, lookahead)
	r.record(t, env.Host, plan, lookahead)
	outcome := result{status: report.OK, comment: plan.Comment, changes: plan.Changes, omitted: v.omitted, acts: env.Host.HasActions()}
	outcome.changed = len(env.Host.Steps()) > 0 || len(plan.Changes) > 0
	if outcome.changed && !lookahead {
		reacts := v.react.level != no || v.changed.level != no || plan.FollowUp
		r.Host.ActFor(host.ActingState{Reactor: t.reactor(), Function: t.Chunk.FunctionName(), Reacts: reacts})
		if plan.FollowUp {
			r.addPending(t, t.followUp())
		}
		r.accept(ctx, t, env.Host, &outcome)
		r.acted = r.acted || !r.Mode.IsDry() && slices.ContainsFunc(env.Host.Steps(), changesSystem)
		r.noteActions(t, env.Host, outcome)
		t.irreversible = t.irreversible || outcome.changed && env.Host.Irreversible()
	}
	if outcome.changed && outcome.succeeded() {
		outcome.status = report.Changed
	}
	if r.Trace != nil {
		outcome.steps = env.Host.Steps()
	}
	if r.Mode.IsDry() {
		r.completeDryRun(t, env.Host, plan, v, &outcome)
	}
	if plan.Failure != "" && outcome.succeeded() {
		outcome.status, outcome.comment = report.Failed, plan.Failure
	}
	if outcome.succeeded() && !lookahead && !r.Mode.IsDry() {
		t.reboot = env.ProposedReboot()
	}
	for _, note := range env.Notes() {
		outcome.comment += ". " + note
	}
	return outcome, plan
}

func (r *run) newEnv(t *task, behind omitted) *state.Env {
	env := &state.Env{
		Host: r.Host.Draft(), Renderer: r.Renderer, DataDir: r.DataDir, DryRun: r.Mode.IsDry(), Drift: r.Mode.IsPartial(),
		Umask: t.options.Umask.Or(0o022), UnknownEffects: r.unknownEffects(behind), Authority: r.Authority, Events: r.Events, Self: r.Self,
	}
	secretReads := r.Renderer.SecretReads()
	env.Publishes = t.options.ShowChanges != nil && *t.options.ShowChanges
	env.BaseGrains, env.Mine = r.BaseGrains, r.Mine
	env.Conditions, env.MayReboot = t.conditions(), r.mayReboot
	env.AfterChanges, env.AfterFailure = r.followsChanges(t), r.failureBefore(t)
	env.Undoable, env.JobHasNodes = r.Undoable != "", r.JobHasNodes
	env.FollowUpPending = len(t.pendingCauses) > 0 || slices.Contains(t.addedPending, t.followUp())
	env.Sensitive = func() bool { return t.sensitive || r.Renderer.SecretReads() != secretReads }
	env.EarlierSecretReads = secretReads
	env.SharesPath = func(name string) bool { return r.sharesPath(t, name) }
	env.MadeFromSecret, env.RequiredBy = r.madeFromSecret(t, env), r.requiredBy(t)
	env.Required = func(yield func(*sls.Chunk) bool) {
		for required := range slices.Concat(t.requisites[require], t.requisites[watch]).all() {
			if !yield(required.Chunk) {
				return
			}
		}
	}
	return env
}

// planSafely confines a bug in a state function to its state. Planning changes nothing, so the run can go on.
func planSafely(ctx context.Context, env *state.Env, makePlan planner) (plan state.Plan, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Bug(cause)
		}
	}()
	return makePlan(ctx, env)
}

// Bug describes a recovered panic, with the stack that is needed to mend it.
func Bug(cause any) error {
	if described, ok := cause.(describedBug); ok {
		return described.error
	}
	if refusal, ok := cause.(value.LimitError); ok { // no bug: a value that is too large, or encrypted
		return refusal
	}
	return fmt.Errorf("internal error, which is a bug in kminion: %v\n%s", cause, debug.Stack())
}

func (r *run) accept(ctx context.Context, t *task, draft *host.Draft, outcome *result) {
	r.addPendingOf(t)
	done, err := r.Host.Accept(ctx, draft, len(r.finished))
	if err == nil {
		err = r.flushAfter(t)
	}
	if done.Comment != "" {
		outcome.comment = done.Comment
	}
	if done.Changes != nil {
		outcome.changes = done.Changes
	}
	if done.Unchanged {
		outcome.changed, outcome.changes = false, done.Changes
	}
	if failure, ok := errors.AsType[*host.StepError](err); ok {
		outcome.failStep(failure)
	} else if err != nil {
		outcome.status, outcome.comment = report.Failed, t.explain(err).Error()
	}
}

// check lets check_cmd overrule the result. A dry run can ask it only if nothing that it may look at is pending.
func (r *run) check(ctx context.Context, t *task, outcome *result) {
	if len(t.options.CheckCmd) == 0 || r.Host.View().Staged() {
		return
	}
	passed, err := r.allPass(ctx, t, value.Strings(t.options.CheckCmd).Items, outcome.omitted)
	switch {
	case err != nil:
		outcome.status, outcome.comment = report.Failed, "check_cmd: "+err.Error()
	case passed == no:
		outcome.status, outcome.comment = report.Failed, "check_cmd failed after: "+outcome.comment
	case passed == maybe && !outcome.changed:
		outcome.status, outcome.comment = report.Unknown, "Cannot know: check_cmd cannot be tried until earlier changes are made"
	case passed == yes && !outcome.succeeded():
		outcome.status, outcome.comment = report.OK, "check_cmd overruled a failure: "+outcome.comment
		if outcome.changed {
			outcome.status = report.Changed
		}
	}
}
