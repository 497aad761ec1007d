package engine

import (
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/minion/state"
)

// takeWarnings adds a plan's warnings to the run's, once however often the state is planned.
func (r *run) takeWarnings(t *task, env *state.Env, lookahead bool) {
	for _, message := range env.Warnings() {
		warning := diag.At(t.Chunk.Pos, "%s", message)
		if !lookahead && !slices.ContainsFunc(r.warnings, func(known diag.Problem) bool { return known.Error() == warning.Error() }) {
			r.warnings = append(r.warnings, warning)
		}
	}
}
