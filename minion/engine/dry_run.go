package engine

import (
	"errors"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// This file decides where a dry run says unknown.

// unknownEffects names what a dry run has left out that may create or remove anything a state looks at.
func (r *run) unknownEffects(behind omitted) string {
	switch {
	case r.Host.View().HasUnknownEffects(host.PackageContents):
		return "an earlier package change"
	case behind.command:
		return "an earlier command"
	}
	return ""
}

// completeDryRun completes the result of a plan that was not carried out.
func (r *run) completeDryRun(t *task, draft *host.Draft, plan state.Plan, v verdict, outcome *result) {
	unsure := plan.Unsure
	if (outcome.changed || r.uncertain[t.subject()]) && v.unsure != "" {
		unsure = v.unsure
	}
	outcome.pending = outcome.pending || outcome.changed || unsure != ""
	if r.followsChanges(t) {
		outcome.pending, outcome.acts = true, true // it was not tried, so an onfail may yet fire
	}
	for _, step := range draft.Steps() {
		if action, ok := step.(host.Action); ok && action.UnknownEffects == host.CommandEffects {
			outcome.command = true
		}
		if unsure != "" {
			for _, path := range host.PathsOf(step) {
				r.uncertain[pathSubject(path)] = true
			}
		}
	}
	if unsure != "" && outcome.succeeded() {
		outcome.status, outcome.comment = report.Unknown, "Cannot know: "+unsure+". "+outcome.comment
		r.uncertain[t.subject()] = true
	}
}

// unplanned is the result of a state whose plan failed.
func (r *run) unplanned(t *task, err error, v verdict, lookahead bool) result {
	if reason, ok := errors.AsType[state.Skip](err); ok {
		return result{status: report.Skipped, comment: string(reason)}
	}
	view := r.Host.View()
	unsure := v.unsure
	switch missing := host.IsMissing(err); {
	case errors.Is(err, host.ErrStaged):
		return skipped()
	case missing && lookahead:
		return result{status: report.Changed} // the state with the prereq may be what supplies it
	case missing && view.HasUnknownEffects(host.PackageContents):
		unsure = "an earlier package may supply what is missing"
	case missing && view.HasUnknownEffects(host.CommandEffects):
		unsure = "an earlier command may supply what is missing"
	case missing && r.Mode.IsDry() && t.options.Retry.Attempts > 1 && t.options.Retry.Until && r.Mode != Preview:
		unsure = "what is missing may appear before the last retry"
	}
	if unsure == "" {
		return failed(t.explain(err))
	}
	r.uncertain[t.subject()] = true
	return result{
		status: report.Unknown, comment: "Cannot know: " + unsure + ": " + t.explain(err).Error(),
		omitted: omitted{pending: true, command: v.command},
	}
}
