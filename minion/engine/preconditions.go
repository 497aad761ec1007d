package engine

import (
	"slices"

	"kmaster/internal/base/diag"
)

// refuseForPrecondition makes an error of the run of a precondition that has ended it before any change.
// A failed state would count as a change that may have been made, and so hold drift repair and fleet changes.
func (r *run) refuseForPrecondition() {
	if !r.stopped || r.Reboots.Resume != nil || len(r.finished) == 0 {
		return
	}
	earlier, last := r.finished[:len(r.finished)-1], r.finished[len(r.finished)-1]
	if !last.Precondition || last.result.succeeded() ||
		slices.ContainsFunc(earlier, func(t *task) bool { return t.result.changed || !t.result.succeeded() }) {
		return
	}
	r.errors = append(r.errors, diag.At(last.Chunk.Pos, "nothing was changed, since %s fails: %s", last.label, last.result.comment))
	r.finished, r.stopped = earlier, false
}
