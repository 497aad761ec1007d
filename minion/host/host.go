// Package host is the only way in which states see and change a machine.
//
// A state function proposes steps to a Draft. Accepting the draft makes them pending: every later view includes
// them. A dry run stops there. An apply flushes pending file steps to disk in groups, and always before an action.
// So both plan against the same picture, and many files share one sync.
package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"kmaster/internal/base/durable"
	"kmaster/minion/system/process"
)

// Journal is what must reach the disk ahead of the changes.
type Journal interface {
	// NoteTemporary records files that a later run should delete if this one dies.
	NoteTemporary(paths []string) error
	// Sync makes everything recorded so far durable.
	Sync() error
}

// Host is one machine, or one folder that stands for a machine, for the length of one run.
// It is not safe for concurrent use.
type Host struct {
	staged  bool
	journal Journal // nil in a dry run
	disk    *disk
	pending layer
	queue   []queued
	bytes   int64 // of the content in queue
	due     bool  // the queue must not wait for another state
	eager   bool  // no queue does
	failure *StepError
	facts   Facts
	memos   map[any]memo
	awaited map[Unforeseen]bool
	opened  []string // for TakeOpened

	recorder Recorder // nil unless the run is undoable
	author   Author
}

// New returns the live system or, if root is set, the node staged in that folder.
// With no journal it is for a dry run, and writes nothing.
func New(root string, journal Journal) (*Host, error) {
	h := Blank()
	h.staged, h.journal = root != "", journal
	if h.staged {
		if journal != nil {
			if err := durable.MkdirAll(root, 0o755); err != nil {
				return nil, fmt.Errorf("staging root: %w", err)
			}
		}
		resolved, err := filepath.Abs(root)
		if err == nil {
			root, err = filepath.EvalSymlinks(resolved)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return h, nil
		} else if err != nil {
			return nil, fmt.Errorf("staging root: %w", err)
		}
	}
	if root == "/" {
		root = ""
	}
	h.disk = &disk{root: root, folders: map[string]Info{}}
	h.pending.below = h.disk
	return h, nil
}

// Blank returns a staged node with no files, for a dry run that needs no machine.
func Blank() *Host {
	return &Host{
		staged: true, pending: layer{below: emptyDisk{}},
		facts: Facts{}, memos: map[any]memo{}, awaited: map[Unforeseen]bool{},
	}
}

// View returns the host with every accepted step.
func (h *Host) View() View { return View{h, &h.pending} }

// Draft starts the plan of one state.
func (h *Host) Draft() *Draft {
	draft := &Draft{proposed: layer{below: &h.pending}}
	draft.View = View{h, &draft.proposed}
	return draft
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
	waits := !h.eager && !draft.HasActions() // a state that has acted cannot be planned again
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
	case h.staged:
		return Outcome{Unchanged: true}, ErrStaged
	case h.journal == nil:
		h.awaited[action.Unforeseen] = true
		if action.Predict != nil {
			action.Predict(h.facts)
		}
		return Outcome{}, nil
	}
	if err := h.Flush(); err != nil {
		return Outcome{Unchanged: true}, err
	}
	defer h.Forget()
	live := &Live{Facts: h.facts, View: h.View()}
	if h.recorder != nil {
		return h.runRecorded(ctx, action, live)
	}
	return action.Run(ctx, live)
}

// Run flushes, and then runs a program that is not a step but may change anything, such as a guard.
func (h *Host) Run(ctx context.Context, command process.Command) (process.Result, error) {
	if err := h.Flush(); err != nil {
		return process.Result{}, err
	}
	defer h.Forget()
	return h.View().Query(ctx, command)
}

// Forget drops what is cached about the host, for a caller that has waited for it to change.
func (h *Host) Forget() {
	clear(h.memos)
	h.pending.dropRecent()
	if h.disk != nil {
		clear(h.disk.folders)
	}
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
