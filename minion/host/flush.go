package host

import (
	"cmp"
	"crypto/rand"
	"errors"
	"path"
	"slices"
)

// A group is flushed once it is this large, which bounds memory and the disk space of temporary files.
const (
	maxGroupSteps = 4096
	maxGroupBytes = 8 << 20
)

// queued is a file step that waits for the next flush.
type queued struct {
	Step
	state int
	// temporary is where a new file or link is made before it is renamed into place.
	// Its name starts with a dot, so that kubelet and other readers of whole folders pass over it.
	temporary string
	// Of a WriteFile:
	basis    *basis // nil if the step does not wait, or an earlier one has replaced or removed the target
	inherits bool   // the file on disk is the one that it replaces, and whose extended attributes it takes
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

// enqueue makes a step pending. If it may wait for later states, the flush first checks that its target is still as it is now.
func (h *Host) enqueue(step Step, state int, waits bool) error {
	item := queued{Step: step, state: state}
	switch s := step.(type) {
	case WriteFile:
		item.temporary = h.temporaryFor(s.Path)
		s.Owner.GID = h.groupFor(s, item.temporary)
		item.Step = s
		earlier, hidden := h.pending.find(s.Path)
		item.inherits = !hidden || (earlier != nil && earlier.inherits)
		if s.Content.Size < 0 {
			h.due = true // a download belongs within its own state's time limit
		} else if waits && !hidden && h.journal != nil {
			item.basis = new(h.disk.basisOf(s.Path))
		}
		h.bytes += max(s.Content.Size, 0)
	case Move:
		h.due = true // later files take extended attributes from the disk, where these must be in place
	case MakeLink:
		item.temporary = path.Join(path.Dir(s.Path), temporaryName())
	}
	if err := h.pending.record(step); err != nil {
		return err
	}
	h.due = h.due || !waits || h.pending.linked != nil // on overlayfs, a change of attributes parts a name from its hard links
	h.dropMemos(step)
	if item.inherits {
		h.pending.touch(PathsOf(step)[0]).inherits = true
	}
	if h.journal != nil {
		h.queue = append(h.queue, item)
	}
	return nil
}

// TemporaryPrefix starts the name of a file that waits to be renamed into place.
const TemporaryPrefix = ".kminion-"

func temporaryName() string { return TemporaryPrefix + rand.Text()[:12] }

// temporaryFor picks the nearest folder that is on disk already and stays there.
func (h *Host) temporaryFor(target string) string {
	dir := path.Dir(target)
	for dir != "/" {
		if _, hidden := h.pending.find(dir); !hidden {
			break
		}
		dir = path.Dir(dir)
	}
	return path.Join(dir, temporaryName())
}

// groupFor returns the group to give a temporary file. That is made before the steps ahead of it,
// so the kernel does not see a setgid bit that one of them gives the target's folder.
func (h *Host) groupFor(write WriteFile, temporary string) int {
	if write.Owner.GID != Unset || h.journal == nil {
		return write.Owner.GID
	}
	planned, plannedErr := h.pending.lstat(path.Dir(write.Path))
	actual, actualErr := h.disk.lstat(path.Dir(temporary))
	if plannedErr != nil || actualErr != nil || ownerWithin(planned) == ownerWithin(actual) {
		return Unset
	}
	return ownerWithin(planned).GID
}

// StopWaiting has each later state's steps flushed as they are accepted.
func (h *Host) StopWaiting() { h.eager = true }

func (h *Host) groupIsDue() bool {
	return h.due || len(h.queue) >= maxGroupSteps || h.bytes >= maxGroupBytes
}

// Flush carries out the pending steps and makes them, and the journal, durable. In a dry run it does nothing.
//
// New content is written and synced under temporary names first. Only then is anything renamed,
// so that after a power cut each file is whole: either the old one or the new one.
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

// Settled reports whether every accepted step of an apply has been carried out.
func (h *Host) Settled() bool { return len(h.queue) == 0 && h.failure == nil }

// TakeFailure returns the step that a flush failed on, if any. Until it is taken, the host refuses all work,
// because whatever comes next was planned on top of that step.
func (h *Host) TakeFailure() *StepError {
	failure := h.failure
	h.failure = nil
	return failure
}

func (h *Host) flushQueue() *StepError {
	h.disk.flushing.Store(true)
	defer h.disk.flushing.Store(false)
	queue := h.queue
	h.queue, h.bytes, h.due, h.pending.root, h.pending.linked = nil, 0, false, node{}, nil
	defer h.Forget()
	w := &writer{root: h.disk.root, dirty: map[string]bool{}, recorder: h.recorder}
	defer w.close()

	if err := h.journal.NoteTemporary(w.temporaries(queue)); err != nil {
		return &StepError{State: queue[0].state, Err: err}
	}
	failure := tryEach(queue, w.prepareStep)
	synced := errors.Join(h.journal.Sync(), w.sync())
	// The originals are saved last, so that they lack as little as can be of what other programs write.
	failure = cmp.Or(tryEach(stepsBefore(failure, queue), w.save), failure)
	if err := errors.Join(synced, w.syncRecord()); err != nil {
		w.discard(queue)
		return &StepError{State: queue[0].state, Err: err}
	}
	failure = cmp.Or(h.disk.firstOutdated(stepsBefore(failure, queue)), failure)
	done, created := 0, h.unlabelled(queue)
	for ready := len(stepsBefore(failure, queue)); done < ready; done++ {
		if err := w.perform(queue[done]); err != nil {
			state := queue[done].state
			_, torn := errors.AsType[tornError](err)
			failure = &StepError{State: state, Partial: torn || (done > 0 && queue[done-1].state == state), Err: err}
			break
		}
	}
	w.discard(queue[done:])
	failure = cmp.Or(failure, label(queue[:done], created))
	if err := w.sync(); err != nil && failure == nil {
		// Blaming an earlier state would take back changes that were made, and with them the reactions they owe.
		return &StepError{State: queue[len(queue)-1].state, Partial: true, Err: err}
	}
	return failure
}

// stepsBefore returns the steps that can go ahead: those of the states before the one that failed, if any did.
func stepsBefore(failure *StepError, queue []queued) []queued {
	if failure == nil {
		return queue
	}
	return queue[:slices.IndexFunc(queue, func(item queued) bool { return item.state == failure.State })]
}

// tryEach stops at the first failure.
func tryEach(queue []queued, try func(queued) error) *StepError {
	for _, item := range queue {
		if err := try(item); err != nil {
			return &StepError{State: item.state, Err: err}
		}
	}
	return nil
}

func (w *writer) prepareStep(item queued) error {
	if write, ok := item.Step.(WriteFile); ok {
		return w.prepare(write, item.temporary, item.inherits)
	}
	return nil
}

func (w *writer) save(item queued) error {
	if w.recorder == nil {
		return nil
	}
	return unrecorded(w.recorder.Save(w.root, item.Step))
}

func (w *writer) syncRecord() error {
	if w.recorder == nil {
		return nil
	}
	return unrecorded(w.recorder.Sync())
}
