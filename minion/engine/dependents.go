package engine

import (
	"iter"
	"slices"

	"kmaster/internal/salt/sls"
)

// requiredBy yields the states that name a task under require or watch.
func (r *run) requiredBy(t *task) iter.Seq[*sls.Chunk] {
	return func(yield func(*sls.Chunk) bool) {
		for _, other := range r.tasks {
			for required := range slices.Concat(other.requisites[require], other.requisites[watch]).all() {
				if required == t && !yield(other.Chunk) {
					return
				}
			}
		}
	}
}
