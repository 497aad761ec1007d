package engine

import (
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// Hotfixes is what later applies have set on the node, and the run must leave in place.
type Hotfixes interface {
	// SetBy names the later apply that has set what a state manages, or returns "". It is asked before the state runs,
	// with no steps, and again with those that the state proposes.
	SetBy(s *state.Instance, steps []host.Step) (apply string)
}

// skipForHotfix returns a state.Skip for a task that must leave its subject alone. The draft may be nil.
func (r *run) skipForHotfix(t *task, draft *host.Draft) error {
	if r.Hotfixes == nil {
		return nil
	}
	var steps []host.Step
	if draft != nil {
		steps = draft.Steps()
	}
	apply := r.Hotfixes.SetBy(&t.Instance, steps)
	if apply == "" {
		return nil
	}
	r.skippedFor[t], r.keptHotfix = apply, apply
	return state.Skip("Left as " + apply + " set it, which is newer than what this job applies")
}

// hotfixResult returns the result of a task that is left alone whatever it would propose, or nil.
func (r *run) hotfixResult(t *task) *result {
	if err := r.skipForHotfix(t, nil); err != nil {
		return &result{status: report.Skipped, comment: err.Error()}
	}
	return nil
}

// warnOfHotfixes gives one warning for each apply that has kept states from running.
func (r *run) warnOfHotfixes() {
	const enough = 10
	labels := map[string][]string{}
	for _, t := range r.finished {
		if apply := r.skippedFor[t]; apply != "" && t.result.status == report.Skipped {
			labels[apply] = append(labels[apply], t.label)
		}
	}
	for _, apply := range slices.Sorted(maps.Keys(labels)) {
		shown := labels[apply]
		if len(shown) > enough {
			shown = append(shown[:enough], "and more")
		}
		r.warnings = append(r.warnings, diag.At(diag.Pos{}, "skipped so as not to take back %s: %s; apply the whole top file to settle what the node should have",
			apply, strings.Join(shown, ", ")))
	}
}
