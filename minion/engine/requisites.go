package engine

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
)

// level is an answer that a dry run may be unable to give.
type level int

const (
	no level = iota
	maybe
	yes
)

// trigger is whether something that a state waits for has happened, and in which states.
type trigger struct {
	level  level
	causes []string
}

func (g *trigger) raise(to level, cause string) {
	if to > g.level {
		g.level, g.causes = to, nil
	}
	const enough = 5 // for a comment
	if to == g.level && to != no && len(g.causes) < enough && !slices.Contains(g.causes, cause) {
		g.causes = append(g.causes, cause)
	}
}

func (g *trigger) add(other trigger) {
	for _, cause := range other.causes {
		g.raise(other.level, cause)
	}
}

func (g *trigger) String() string { return strings.Join(g.causes, ", ") }

func (g *trigger) reason() string { return " (after a change of " + g.String() + ")" }

// verdict is what a state's requisites say once they have run.
type verdict struct {
	settled *result // the state does not run, and ends like this
	unsure  string  // why a dry run cannot tell whether the state runs
	react   trigger // under watch or listen
	changed trigger // under onchanges
	omitted
}

// visit runs a task, after the requisites that have not run yet.
func (r *run) visit(ctx context.Context, t *task, generation int) {
	if t.result != nil || !r.proceeds(ctx, generation) {
		return
	}
	t.visiting, r.waiting = true, append(r.waiting, t)
	defer func() { t.visiting, r.waiting = false, r.waiting[:len(r.waiting)-1] }()
	v, ok := r.prepare(ctx, t, generation, false)
	v = r.restrictToMode(t, v)
	if ok && v.settled == nil {
		v.settled = r.hotfixResult(t)
	}
	switch {
	case ok && t.result == nil && r.excluded[t]:
		r.finish(t, r.reloadGrains(t, *v.settled)) // the selected states need the grains that the apply had
	case !ok || t.result != nil:
	case v.settled != nil:
		_, _ = r.decode(t) // for its warnings
		v.settled.omitted = v.omitted
		r.finish(t, r.fireEvent(ctx, t, *v.settled))
	case !t.isCheck() || r.reactBeforeCheck(ctx, generation):
		r.finish(t, r.fireEvent(ctx, t, r.reloadGrains(t, r.executeRecordingReads(ctx, t, v))))
	}
}

// prepare runs a task's requisites and judges them. It reports false if the run has moved on meanwhile.
// A lookahead leaves out the states that have a prereq on the task, since they are what waits for its answer.
func (r *run) prepare(ctx context.Context, t *task, generation int, lookahead bool) (verdict, bool) {
	if t.invalid != nil && r.Mode != Preview {
		invalid := failed(t.invalid)
		return verdict{settled: &invalid}, true
	}
	var upcoming [listen]trigger
	for k := range listen {
		if k == preRequired && lookahead {
			continue
		}
		for target := range r.unrun(t.requisites[k]) {
			ahead := k == prereq || (lookahead && r.postponed(target, map[*task]bool{}))
			switch {
			case target.lookingAhead || (target.visiting && !ahead):
				cycle := failed(diag.At(t.Chunk.Pos, "recursive requisite: %s", r.cycleFrom(target)).Of(diag.Cycle, ""))
				return verdict{settled: &cycle}, true
			case ahead:
				upcoming[k].raise(r.lookAhead(ctx, target, generation), target.Chunk.ID)
			default:
				r.visit(ctx, target, generation)
			}
			if !r.proceeds(ctx, generation) {
				return verdict{}, false
			}
		}
	}
	return r.judge(t, &upcoming), true
}

// postponed reports whether a task must wait for a state whose prereq is being decided.
// It can then only be looked ahead to, as when one prereq names both a package and the file that requires it.
func (r *run) postponed(t *task, seen map[*task]bool) bool {
	seen[t] = true
	for k := range listen {
		if k == prereq {
			continue
		}
		for target := range r.unrun(t.requisites[k]) {
			if (k == preRequired && (target.visiting || target.lookingAhead)) || (!seen[target] && r.postponed(target, seen)) {
				return true
			}
		}
	}
	return false
}

// cycleFrom returns the chain of requisites that leads from a waiting task back to it.
func (r *run) cycleFrom(start *task) string {
	var chain strings.Builder
	for _, t := range r.waiting[slices.Index(r.waiting, start):] {
		chain.WriteString(t.Chunk.ID + " -> ")
	}
	return chain.String() + start.Chunk.ID
}

// lookaheadResult is the answer of a lookahead, which holds until another task finishes.
type lookaheadResult struct {
	level                level
	finished, generation int
}

// lookAhead tells whether a task is about to change anything. A task that cannot succeed gets its result now.
func (r *run) lookAhead(ctx context.Context, t *task, generation int) level {
	if r.Mode == CheckDrift || !r.isSelected(t) {
		return no
	}
	if last := t.lastLookahead; last != nil && last.finished == len(r.finished) && last.generation == generation {
		return last.level
	}
	t.lookingAhead, r.waiting = true, append(r.waiting, t)
	defer func() { t.lookingAhead, r.waiting = false, r.waiting[:len(r.waiting)-1] }()
	v, ok := r.prepare(ctx, t, generation, true)
	if !ok || t.result != nil {
		return no
	}
	outcome := v.settled
	if outcome == nil {
		outcome = r.hotfixResult(t)
	}
	if outcome == nil {
		outcome = new(r.attempt(ctx, t, v, true))
	}
	if !outcome.succeeded() {
		outcome.changed, outcome.changes = false, nil
		r.finish(t, r.fireEvent(ctx, t, *outcome))
	}
	t.lastLookahead = &lookaheadResult{outcome.change(), len(r.finished), generation}
	return t.lastLookahead.level
}

// judge applies Salt's rules to the results of a task's requisites, and to what those that have yet to run are about to do.
func (r *run) judge(t *task, upcoming *[listen]trigger) verdict {
	var v verdict
	var blockers []string
	pending := t.pendingTrigger()
	v.changed.add(pending)
	if t.has(watch, watchAny) || !t.has(onChanges, onChangesAny) {
		v.react.add(pending)
	}
	for k := range listen {
		if !t.has(k) {
			continue
		}
		group := r.tally(t.requisites[k])
		group.changed.add(upcoming[k])
		v.pending, v.command = v.pending || group.pending, v.command || group.command
		mayFail := k == onFail || k == onFailAny || k == onFailAll ||
			((k == requireAny || k == watchAny) && group.ran > 0) || (k == onChangesAny && group.changed.level != no)
		if !mayFail {
			blockers = append(blockers, group.failures...)
		}
		switch k {
		case watch, watchAny:
			v.react.add(group.changed)
		case onChanges, onChangesAny:
			v.changed.add(group.changed)
		default:
		}
	}
	switch {
	case r.Mode == Preview:
	case len(blockers) > 0:
		slices.Sort(blockers)
		v.settled = &result{status: report.Blocked, comment: "One or more requisite failed: " + strings.Join(slices.Compact(blockers), ", ")}
	default:
		v.gate(t.has(prereq), upcoming[prereq], "no state under prereq is about to change")
		v.gate(t.has(onChanges, onChangesAny), v.changed, "no state under onchanges changed")
		v.gate(t.has(onFail, onFailAny, onFailAll), r.failure(t), "the states under onfail did not fail")
	}
	return v
}

func (t *task) has(kinds ...requisiteKind) bool {
	return slices.ContainsFunc(kinds, func(k requisiteKind) bool { return len(t.requisites[k]) > 0 })
}

// gate holds a state back unless the trigger has fired.
func (v *verdict) gate(applies bool, g trigger, otherwise string) {
	switch {
	case !applies || v.settled != nil:
	case g.level == no:
		v.settled = &result{status: report.OK, comment: "Not run: " + otherwise, gated: true}
	case g.level == maybe:
		v.unsure = "whether it runs depends on " + g.String()
	}
}

// failure tells whether every onfail requisite of a task is met.
func (r *run) failure(t *task) trigger {
	overall := trigger{level: yes}
	for _, k := range []requisiteKind{onFail, onFailAny, onFailAll} {
		if !t.has(k) {
			continue
		}
		group := r.tally(t.requisites[k])
		met, mayBeMet := group.failed > 0, group.fallibles > 0
		if k == onFailAll {
			met, mayBeMet = met && group.succeeded == 0, mayBeMet && group.fallibles == group.succeeded
		}
		switch {
		case met:
		case mayBeMet:
			overall = group.fallible
		default:
			return trigger{}
		}
	}
	return overall
}

// listenTrigger tells whether a listener has anything to react to. As in Salt, the change of a state that then failed counts.
func (r *run) listenTrigger(listener *task) trigger {
	if r.Mode == CheckDrift {
		return listener.pendingTrigger()
	}
	triggered := r.tally(listener.listenerOf.requisites[listen]).touched
	triggered.add(listener.pendingTrigger())
	return triggered
}

// listen runs a reaction that was put off to the end.
func (r *run) listen(ctx context.Context, listener *task) {
	triggered := r.listenTrigger(listener)
	if triggered.level == no {
		return
	}
	if own := summary(listener.listenerOf); own.failed > 0 && r.Mode != Preview {
		r.finish(listener, result{status: report.Blocked, comment: "One or more requisite failed: " + own.failures[0]})
		return
	}
	if skippedFor := r.hotfixResult(listener); skippedFor != nil {
		r.finish(listener, *skippedFor)
		return
	}
	behind := omitted{pending: r.Mode.IsDry(), command: r.tally(listener.listenerOf.requisites[listen]).command}
	r.finish(listener, r.fireEvent(ctx, listener, r.execute(ctx, listener, verdict{react: triggered, omitted: behind})))
}
