package engine

import (
	"iter"
	"slices"

	"kmaster/internal/api/report"
)

// selection is the tasks that one reference names. All states with that reference share it, and the work done on it,
// so that many states can name one large SLS.
type selection struct {
	ref            reference
	tasks          []*task
	reactors       []*task // that react to a change of any of the tasks
	pendingAddedBy *task   // the task whose change has put their pending reactions in the journal

	summed     int // this many of the first tasks have finished, and are in sum
	sum        group
	generation int
}

// selections is the entries of one kind of requisite.
type selections []*selection

func (targets selections) all() iter.Seq[*task] {
	return func(yield func(*task) bool) {
		for _, s := range targets {
			for _, t := range s.tasks {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// unsummed returns the tasks from the first one that has no result.
func (r *run) unsummed(s *selection) []*task {
	if s.generation != r.generation {
		s.summed, s.sum, s.generation = 0, group{}, r.generation
	}
	for ; s.summed < len(s.tasks) && s.tasks[s.summed].result != nil; s.summed++ {
		s.sum.add(summary(s.tasks[s.summed]))
	}
	return s.tasks[s.summed:]
}

// unrun yields the tasks that have no result when their turn comes.
func (r *run) unrun(targets selections) iter.Seq[*task] {
	return func(yield func(*task) bool) {
		for _, s := range targets {
			for _, t := range r.unsummed(s) {
				if t.result == nil && !yield(t) {
					return
				}
			}
		}
	}
}

// tally sums up the results that there are. The target of a prereq has none yet.
func (r *run) tally(targets selections) group {
	var total group
	for _, s := range targets {
		rest := r.unsummed(s)
		total.add(s.sum)
		for _, t := range rest {
			if t.result != nil {
				total.add(summary(t))
			}
		}
	}
	return total
}

// group sums up the results of some tasks.
type group struct {
	succeeded, failed int
	ran               int      // succeeded, and not because its own requisites held it back
	failures          []string // the first few
	changed           trigger  // in a state that succeeded
	touched           trigger  // also in one that failed
	fallible          trigger  // the states that a dry run takes to succeed
	fallibles         int
	omitted
}

func summary(t *task) group {
	var g group
	result := t.result
	if !result.succeeded() {
		g.failed, g.failures = 1, []string{t.Chunk.SLS + "." + t.Chunk.ID}
		if result.changed {
			g.touched.raise(yes, t.Chunk.ID)
		}
		return g
	}
	g.succeeded, g.omitted = 1, result.omitted
	if !result.gated {
		g.ran = 1
	}
	g.changed.raise(result.change(), t.Chunk.ID)
	g.touched = g.changed
	if result.status == report.Unknown || (result.acts && result.pending) {
		g.fallibles = 1
		g.fallible.raise(maybe, t.Chunk.ID)
	}
	return g
}

func (g *group) add(other group) {
	const enough = 20 // for a comment
	g.succeeded, g.failed, g.ran = g.succeeded+other.succeeded, g.failed+other.failed, g.ran+other.ran
	g.fallibles += other.fallibles
	for _, name := range other.failures {
		if len(g.failures) < enough && !slices.Contains(g.failures, name) {
			g.failures = append(g.failures, name)
		}
	}
	g.changed.add(other.changed)
	g.touched.add(other.touched)
	g.fallible.add(other.fallible)
	g.pending, g.command = g.pending || other.pending, g.command || other.command
}
