package engine

import (
	"path"
	"slices"
	"strings"

	"kmaster/internal/salt/sls"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/store/journal"
)

// This file carries the changes of a run that has only some of the node's SLS to the states in the others.

// backlog is what a run adds to the journal's.
type backlog struct {
	run       int
	proposed  *host.Draft // the plan that the host is about to get
	withdraws map[*task][]func()
}

// leavesBacklog reports whether states that are not in this run may watch its changes. A repair has them all.
func (r *run) leavesBacklog() bool {
	return !r.WholeTop && (r.Mode == Apply || r.Mode.renews())
}

func (t *task) journalState() journal.State {
	return journal.State{Module: t.Chunk.Module, ID: t.label, Name: t.Chunk.AsWritten().Name}
}

func (s *selection) watchOf(reactor *task) journal.Watch {
	return journal.Watch{Module: reactor.Chunk.Module, ID: reactor.label, TargetModule: s.ref.module, Target: s.ref.pattern}
}

func (r *run) watches() (all []journal.Watch) {
	for _, t := range r.tasks {
		for _, s := range t.watchedAs {
			if s.tasks[0] == t { // once for each selection
				for _, reactor := range s.reactors {
					all = append(all, s.watchOf(reactor))
				}
			}
		}
	}
	return all
}

func (r *run) noteAllDelivered() {
	for _, watch := range r.watches() {
		r.Journal.NoteDelivered(watch, r.backlog.run)
	}
}

// noteChange puts the change that a task is about to make in the backlog.
func (r *run) noteChange(t *task) {
	if !r.leavesBacklog() || t.listenerOf != nil {
		return
	}
	change := journal.Change{State: t.journalState(), SLS: append([]string{t.Chunk.SLS}, t.Chunk.IncludedFrom...), Run: r.backlog.run, Job: r.Undoable}
	for _, step := range r.backlog.proposed.Steps() {
		for _, name := range host.PathsOf(step) {
			if name != t.Chunk.Name {
				change.Paths = append(change.Paths, name)
			}
		}
	}
	withdraw := r.Journal.NoteChange(change)
	if r.backlog.withdraws == nil {
		r.backlog.withdraws = map[*task][]func(){}
		r.noteAllDelivered() // this run's changes add their pending reactions at once
	}
	r.backlog.withdraws[t] = append(r.backlog.withdraws[t], withdraw)
}

func (r *run) withdrawChange(t *task) {
	for _, withdraw := range slices.Backward(r.backlog.withdraws[t]) {
		withdraw()
	}
	delete(r.backlog.withdraws, t)
}

// loadBacklog turns the changes that this run's watches have yet to get into pending reactions.
func (r *run) loadBacklog(references map[reference]*selection) {
	if r.Journal == nil {
		return
	}
	r.backlog.run = r.Journal.NextRun()
	last := r.Journal.LastChange()
	if last == 0 {
		return
	}
	behind := slices.ContainsFunc(r.watches(), func(watch journal.Watch) bool { return !r.Journal.WasDelivered(watch, last) })
	if behind {
		r.deliverChanges(r.Journal.Changes(), r.newWatchers(references))
	}
	switch {
	case r.Mode.IsDry():
	case r.WholeTop && !slices.ContainsFunc(r.tasks, func(t *task) bool { return t.invalid != nil }): // it may be a watcher
		r.Journal.ClearBacklog()
	case behind:
		r.noteAllDelivered()
	}
}

func (r *run) deliverChanges(changes []journal.Change, watchers watchers) {
	var touched []*selection
	newest := map[*selection]journal.Change{}
	for _, change := range changes {
		for _, s := range watchers.of(change) {
			if _, seen := newest[s]; !seen {
				touched = append(touched, s)
			}
			newest[s] = change
		}
	}
	for _, s := range touched {
		for _, reactor := range s.reactors {
			if change := newest[s]; !r.Journal.WasDelivered(s.watchOf(reactor), change.Run) {
				reactor.pendingCauses = append(reactor.pendingCauses, change.ID)
				if !r.Mode.IsDry() {
					r.Journal.AddPending(journal.PendingReaction{Reactor: reactor.reactor(), Cause: change.ID})
				}
			}
		}
	}
}

// watchers finds who watches the state behind a change. The tree may have been edited since, and an SLS that is not in
// the top file may have changed a file which another state manages.
type watchers struct {
	catalog state.Catalog
	byState map[journal.State][]*task // whole, by name, and by ID
	byPath  map[string][]*task
	globs   []*selection
}

func (r *run) newWatchers(references map[reference]*selection) watchers {
	w := watchers{catalog: r.Functions, byState: map[journal.State][]*task{}, byPath: map[string][]*task{}}
	for _, t := range r.tasks {
		state := t.journalState()
		for _, key := range []journal.State{state, {Module: state.Module, Name: state.Name}, {Module: state.Module, ID: state.ID}} {
			w.byState[key] = append(w.byState[key], t)
		}
		if len(t.watchedAs) > 0 && t.NamesPath() {
			name := r.fileOf(t.Chunk.Name)
			w.byPath[name] = append(w.byPath[name], t)
		}
	}
	for ref, s := range references {
		if len(s.reactors) > 0 && (ref.module == "sls" || strings.ContainsAny(ref.pattern, "*?[")) {
			w.globs = append(w.globs, s)
		}
	}
	slices.SortFunc(w.globs, func(a, b *selection) int {
		return strings.Compare(a.ref.module+":"+a.ref.pattern, b.ref.module+":"+b.ref.pattern)
	})
	return w
}

func (w watchers) of(change journal.Change) (found []*selection) {
	tasks := w.byState[change.State]
	if len(tasks) == 0 {
		tasks = w.successors(change)
		gone := &sls.Chunk{Module: change.Module, ID: change.ID, Name: change.Name}
		if len(change.SLS) > 0 {
			gone.SLS, gone.IncludedFrom = change.SLS[0], change.SLS[1:]
		}
		found = slices.DeleteFunc(slices.Clone(w.globs), func(s *selection) bool { return !s.ref.matches(gone) })
	}
	for _, t := range tasks {
		found = append(found, t.watchedAs...)
	}
	return found
}

// successors returns the states that stand for one which is not in this run.
func (w watchers) successors(change journal.Change) []*task {
	tasks := slices.Clone(w.byState[journal.State{Module: change.Module, Name: change.Name}])
	paths := change.Paths
	if path.IsAbs(change.Name) && w.catalog.ModuleTraits(change.Module).Subject.MayBePath() {
		paths = append(slices.Clone(paths), path.Clean(change.Name))
	}
	for _, name := range paths {
		for at := name; len(at) > 1; at = path.Dir(at) {
			for _, t := range w.byPath[at] {
				if at == name || t.CopiesFolder() {
					tasks = append(tasks, t)
				}
			}
		}
	}
	if len(tasks) == 0 {
		return w.byState[journal.State{Module: change.Module, ID: change.ID}]
	}
	return tasks
}
