package host

import (
	"context"
	"path"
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
	target   *targetInfo // nil if the step does not wait, or an earlier one has replaced or removed the target
	inherits bool        // the file on disk is the one that it replaces, and whose extended attributes it takes
}

// Accept takes over a draft's steps on behalf of the state with the given number. Actions run at once, or are
// predicted in a dry run. File steps may stay pending, and fail later: see TakeFailure.
func (h *Host) Accept(ctx context.Context, draft *Draft, state int) (Outcome, error) {
	if h.failure != nil {
		return Outcome{Unchanged: true}, h.failure
	}
	if err := h.refuseHardLinks(draft.steps); err != nil {
		return Outcome{Unchanged: true}, err
	}
	var total Outcome
	total.Unchanged = len(draft.steps) > 0
	waits := !h.flushEach && !draft.HasActions() // a state that has acted cannot be planned again
	for _, step := range draft.steps {
		action, isAction := step.(Action)
		if !isAction {
			total.Unchanged = false
			if err := h.enqueue(h.limited(ctx, step), state, waits); err != nil {
				return total, err
			}
			continue
		}
		outcome, err := h.act(ctx, action)
		total.add(outcome)
		if err != nil {
			return total, err
		}
	}
	if h.groupIsDue() {
		return total, h.Flush()
	}
	return total, nil
}

func (h *Host) act(ctx context.Context, action Action) (Outcome, error) {
	switch {
	case h.staged && !action.Remote:
		return Outcome{Unchanged: true}, ErrStaged
	case h.journal == nil:
		h.unknownEffects[action.UnknownEffects] = true
		if action.Predict != nil {
			action.Predict(h.facts)
		}
		return Outcome{}, nil
	}
	if err := h.Flush(); err != nil {
		return Outcome{Unchanged: true}, err
	}
	defer h.DropCaches()
	live := &Live{Facts: h.facts, View: h.View()}
	if h.recorder != nil {
		return h.runRecorded(ctx, action, live)
	}
	return action.Run(ctx, live)
}

func (o *Outcome) add(next Outcome) {
	o.Unchanged = o.Unchanged && next.Unchanged
	if next.Comment != "" {
		o.Comment = next.Comment
	}
	if next.Changes != nil {
		o.Changes = next.Changes
	}
}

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
			item.target = new(h.disk.targetInfoOf(s.Path))
		}
		h.bytes += max(s.Content.Size, 0)
	case Move:
		h.due = true // later files take extended attributes from the disk, where these must be in place
	case MakeLink, MakeNode, MakeHardLink:
		item.temporary = path.Join(path.Dir(PathsOf(s)[0]), temporaryName())
		_, isHardLink := s.(MakeHardLink)
		h.due = h.due || isHardLink // only the disk shows later states that two names are one file
	}
	if err := h.pending.record(step); err != nil {
		return err
	}
	h.due = h.due || !waits || h.pending.linked != nil // on overlayfs, a change of attributes parts a name from its hard links
	h.dropAnswers(step)
	if item.inherits {
		h.pending.touch(PathsOf(step)[0]).inherits = true
	}
	if h.journal != nil {
		h.queue = append(h.queue, item)
	}
	return nil
}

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

// FlushEachState has each later state's steps flushed as they are accepted.
func (h *Host) FlushEachState() { h.flushEach = true }

func (h *Host) groupIsDue() bool {
	return h.due || len(h.queue) >= maxGroupSteps || h.bytes >= maxGroupBytes
}
