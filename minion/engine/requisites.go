package engine

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/diag"
	"kmaster/internal/report"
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

func (g *trigger) String() string { return strings.Join(g.causes, ", ") }

func (g *trigger) reason() string { return " (after a change of " + g.String() + ")" }

// verdict is what a state's requisites say once they have run.
type verdict struct {
	settled *result // the state does not run, and ends like this
	unsure  string  // why a dry run cannot tell whether the state runs
	react   trigger // under watch or listen
	changed trigger // under onchanges
	lineage
}

// visit runs a task, after the requisites that have not run yet.
func (r *run) visit(ctx context.Context, t *task, generation int) {
	if t.result != nil || !r.proceeds(ctx, generation) {
		return
	}
	t.visiting, r.waiting = true, append(r.waiting, t)
	defer func() { t.visiting, r.waiting = false, r.waiting[:len(r.waiting)-1] }()
	v, ok := r.prepare(ctx, t, generation, false)
	switch {
	case !ok || t.result != nil:
	case v.settled != nil:
		_, _ = r.decode(t) // for its warnings: a misspelt requisite may be why the state does not run
		v.settled.lineage = v.lineage
		r.finish(t, *v.settled)
	default:
		r.finish(t, r.execute(ctx, t, v))
	}
}

// prepare runs a task's requisites and judges them. It reports false if the run has moved on meanwhile.
// A preview leaves out the states that have a prereq on the task, since they are what waits for the preview.
func (r *run) prepare(ctx context.Context, t *task, generation int, preview bool) (verdict, bool) {
	if t.invalid != nil && !r.Offline {
		invalid := failed(t.invalid)
		return verdict{settled: &invalid}, true
	}
	var upcoming trigger
	for k := range listen {
		if k == preRequired && preview {
			continue
		}
		for _, target := range t.requisites[k] {
			switch {
			case target.result != nil:
			case target.previewing || (target.visiting && k != prereq):
				cycle := failed(diag.At(t.chunk.Pos, "recursive requisite: %s", r.cycleFrom(target)))
				return verdict{settled: &cycle}, true
			case k == prereq:
				upcoming.raise(r.preview(ctx, target, generation), target.chunk.ID)
			default:
				r.visit(ctx, target, generation)
			}
			if !r.proceeds(ctx, generation) {
				return verdict{}, false
			}
		}
	}
	return r.judge(t, upcoming), true
}

// cycleFrom returns the chain of requisites that leads from a waiting task back to it.
func (r *run) cycleFrom(start *task) string {
	var chain strings.Builder
	for _, t := range r.waiting[slices.Index(r.waiting, start):] {
		chain.WriteString(t.chunk.ID + " -> ")
	}
	return chain.String() + start.chunk.ID
}

// preview tells whether a task is about to change anything. A task that cannot succeed gets its result now.
func (r *run) preview(ctx context.Context, t *task, generation int) level {
	t.previewing, r.waiting = true, append(r.waiting, t)
	defer func() { t.previewing, r.waiting = false, r.waiting[:len(r.waiting)-1] }()
	v, ok := r.prepare(ctx, t, generation, true)
	if !ok || t.result != nil {
		return no
	}
	outcome := v.settled
	if outcome == nil {
		planned := r.attempt(ctx, t, v, true)
		outcome = &planned
	}
	switch {
	case !outcome.succeeded():
		r.finish(t, *outcome)
	case outcome.status == report.Changed:
		return yes
	case outcome.status == report.Unknown:
		return maybe
	}
	return no
}

// judge applies Salt's rules to the results of a task's requisites.
func (r *run) judge(t *task, upcoming trigger) verdict {
	var v verdict
	var blockers []string
	for _, cause := range t.owedFor {
		v.react.raise(yes, cause+" in an earlier run")
		v.changed.raise(yes, cause+" in an earlier run")
	}
	for k := range listen {
		group := tally(t.requisites[k])
		v.pending, v.command = v.pending || group.pending, v.command || group.command
		excused := k == onFail || k == onFailAny || k == onFailAll ||
			((k == requireAny || k == watchAny) && group.succeeded > 0) || (k == onChangesAny && group.changed.level != no)
		if !excused {
			blockers = append(blockers, group.failures...)
		}
		for _, cause := range group.changed.causes {
			switch k {
			case watch, watchAny:
				v.react.raise(group.changed.level, cause)
			case onChanges, onChangesAny:
				v.changed.raise(group.changed.level, cause)
			default:
			}
		}
	}
	switch {
	case r.Offline:
	case len(blockers) > 0:
		slices.Sort(blockers)
		v.settled = &result{status: report.Blocked, comment: "One or more requisite failed: " + strings.Join(slices.Compact(blockers), ", ")}
	default:
		v.gate(t.has(prereq), upcoming, "no state under prereq is about to change")
		v.gate(t.has(onChanges, onChangesAny), v.changed, "no state under onchanges changed")
		// As in Salt, a change under onchanges runs the state whatever onfail says.
		v.gate(t.has(onFail, onFailAny, onFailAll) && v.changed.level != yes, failure(t), "the states under onfail did not fail")
	}
	return v
}

func (t *task) has(kinds ...kind) bool {
	return slices.ContainsFunc(kinds, func(k kind) bool { return len(t.requisites[k]) > 0 })
}

// gate holds a state back unless the trigger has fired.
func (v *verdict) gate(applies bool, g trigger, otherwise string) {
	switch {
	case !applies || v.settled != nil:
	case g.level == no:
		v.settled = &result{status: report.OK, comment: "Not run: " + otherwise}
	case g.level == maybe:
		v.unsure = "whether it runs depends on " + g.String()
	}
}

// group sums up the results of one kind of requisite.
type group struct {
	succeeded int
	failures  []string
	changed   trigger
	lineage
}

func tally(targets []*task) group {
	var g group
	for _, target := range targets {
		result := target.result
		switch {
		case result == nil: // the target of a prereq runs later
			continue
		case !result.succeeded():
			g.failures = append(g.failures, target.chunk.SLS+"."+target.chunk.ID)
			continue
		case result.status == report.Changed:
			g.changed.raise(yes, target.chunk.ID)
		case result.status == report.Unknown:
			g.changed.raise(maybe, target.chunk.ID)
		}
		g.succeeded++
		g.pending, g.command = g.pending || result.pending, g.command || result.command
	}
	return g
}

// failure tells whether every onfail requisite of a task is met.
func failure(t *task) trigger {
	overall := trigger{level: yes}
	for _, k := range []kind{onFail, onFailAny, onFailAll} {
		if len(t.requisites[k]) == 0 {
			continue
		}
		levels := make([]level, len(t.requisites[k]))
		for i, target := range t.requisites[k] {
			if !target.result.succeeded() {
				levels[i] = yes
			} else if target.result.status == report.Unknown || (target.result.acts && target.result.pending) {
				levels[i] = maybe
				overall.causes = append(overall.causes, target.chunk.ID)
			}
		}
		if k == onFailAll {
			overall.level = min(overall.level, slices.Min(levels))
		} else {
			overall.level = min(overall.level, slices.Max(levels))
		}
	}
	return overall
}

// heard tells whether a listener has anything to react to.
func (r *run) heard(listener *task) trigger {
	heard := tally(listener.listenerOf.requisites[listen]).changed
	for _, cause := range listener.owedFor {
		heard.raise(yes, cause+" in an earlier run")
	}
	return heard
}

// listen runs a reaction that was put off to the end.
func (r *run) listen(ctx context.Context, listener *task) {
	heard := r.heard(listener)
	if heard.level == no {
		return
	}
	own := tally([]*task{listener.listenerOf})
	if len(own.failures) > 0 && !r.Offline {
		r.finish(listener, result{status: report.Blocked, comment: "One or more requisite failed: " + own.failures[0]})
		return
	}
	behind := lineage{pending: r.DryRun, command: tally(listener.listenerOf.requisites[listen]).command}
	r.finish(listener, r.execute(ctx, listener, verdict{react: heard, lineage: behind}))
}
