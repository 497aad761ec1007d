package engine

import (
	"iter"

	"kmaster/internal/salt/sls"
)

// requiredBy yields the states that name a task under require or watch.
func (r *run) requiredBy(t *task) iter.Seq[*sls.Chunk] { return r.namedBy(t, require, watch) }

// namedBy yields the states that name a task under one of these requisites.
func (r *run) namedBy(t *task, kinds ...requisiteKind) iter.Seq[*sls.Chunk] {
	return func(yield func(*sls.Chunk) bool) {
		for _, other := range r.tasks {
			for _, kind := range kinds {
				for target := range other.requisites[kind].all() {
					if target == t && !yield(other.Chunk) {
						return
					}
				}
			}
		}
	}
}
