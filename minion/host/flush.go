package host

import (
	"cmp"
	"errors"
	"slices"
)

// Flush carries out the pending steps and makes them, and the journal, durable. In a dry run it does nothing.
func (h *Host) Flush() error {
	switch {
	case h.journal == nil:
	case h.Settled():
		return h.journal.Sync()
	case h.failure == nil:
		h.failure = h.flushQueue()
	}
	if h.failure != nil {
		return h.failure
	}
	return nil
}

// flushQueue renames nothing until all new content is synced, so after a power cut each file is whole: either the
// old one or the new one.
func (h *Host) flushQueue() *StepError {
	h.disk.flushing.Store(true)
	defer h.disk.flushing.Store(false)
	defer h.DropCaches()
	g := h.takeGroup()
	defer g.writer.close()

	// 1. New content is written under temporary names.
	if err := g.writeTemporaries(); err != nil {
		return g.failAll(err)
	}
	// 2. The journal, those files and the undo record are synced.
	if err := g.syncAhead(); err != nil {
		return g.failAll(err)
	}
	// 3. The group ends before a state whose target another program has changed.
	g.endBefore(h.disk.firstOutdated(g.ready))
	// 4. The steps are carried out in order, files by rename.
	g.carryOut()
	// 5. The folders are synced.
	g.syncFolders()
	return g.failure
}

// group is the steps of one flush. A failure ends it before the state that failed, and earlier states go ahead.
type group struct {
	host    *Host
	writer  writer
	all     []queued
	ready   []queued // the steps before the failure, or all
	failure *StepError
}

func (h *Host) takeGroup() group {
	queue := h.queue
	h.queue, h.bytes, h.due = nil, 0, false
	h.pending.root, h.pending.linked = node{}, nil
	return group{host: h, writer: writer{root: h.disk.root, dirty: map[string]bool{}, recorder: h.recorder}, all: queue, ready: queue}
}

// writeTemporaries first has the journal list the names, so that the next run deletes what a crash leaves.
func (g *group) writeTemporaries() error {
	if err := g.host.journal.NoteTemporary(g.writer.temporaries(g.all)); err != nil {
		return err
	}
	g.tryEach(func(item queued) error {
		if write, ok := item.Step.(WriteFile); ok {
			return g.writer.writeTemporary(write, item.temporary, item.inherits)
		}
		return nil
	})
	return nil
}

// syncAhead saves the originals for an undo last, so that they lack as little as can be of what other programs write.
func (g *group) syncAhead() error {
	err := errors.Join(g.host.journal.Sync(), g.writer.sync())
	if recorder := g.host.recorder; recorder != nil {
		g.tryEach(func(item queued) error { return unrecorded(recorder.Save(g.writer.root, item.Step)) })
		err = errors.Join(err, unrecorded(recorder.Sync()))
	}
	return err
}

func (g *group) carryOut() {
	created, done := g.host.unlabelled(g.all), 0
	for _, item := range g.ready {
		if err := g.writer.perform(item); err != nil {
			_, torn := errors.AsType[tornError](err)
			g.failure = &StepError{State: item.state, Partial: torn || (done > 0 && g.all[done-1].state == item.state), Err: err}
			break
		}
		done++
	}
	g.writer.discard(g.all[done:])
	g.failure = cmp.Or(g.failure, label(g.all[:done], created))
}

func (g *group) syncFolders() {
	if err := g.writer.sync(); err != nil && g.failure == nil {
		// Blaming an earlier state would withdraw the pending reactions of changes that were made.
		g.failure = &StepError{State: g.all[len(g.all)-1].state, Partial: true, Err: err}
	}
}

// tryEach ends the group at the first step that fails.
func (g *group) tryEach(try func(queued) error) {
	for _, item := range g.ready {
		if err := try(item); err != nil {
			g.endBefore(&StepError{State: item.state, Err: err})
			return
		}
	}
}

// endBefore drops the steps of the state that failed, and all after them. The failure may be nil.
func (g *group) endBefore(failure *StepError) {
	if failure != nil {
		first := slices.IndexFunc(g.ready, func(item queued) bool { return item.state == failure.State })
		g.failure, g.ready = failure, g.ready[:first]
	}
}

// failAll gives up before any step is carried out.
func (g *group) failAll(err error) *StepError {
	g.writer.discard(g.all)
	return &StepError{State: g.all[0].state, Err: err}
}

// StepError is the failure of a step that an earlier call accepted. The steps of all later states are dropped.
type StepError struct {
	State    int
	Partial  bool // some of the state's steps were carried out
	Outdated bool // the state was planned against a file that has changed since, and none of its steps was carried out
	Err      error
}

func (e *StepError) Error() string { return e.Err.Error() }
func (e *StepError) Unwrap() error { return e.Err }

// Settled reports whether every accepted step of an apply has been carried out.
func (h *Host) Settled() bool { return len(h.queue) == 0 && h.failure == nil }

// TakeFailure returns the step that a flush failed on, if any. Until it is taken, the host refuses all work,
// because whatever comes next was planned on top of that step.
func (h *Host) TakeFailure() *StepError {
	failure := h.failure
	h.failure = nil
	return failure
}
