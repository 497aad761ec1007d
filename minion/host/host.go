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
	staged         bool
	journal        Journal // nil in a dry run
	disk           *disk
	pending        layer
	queue          []queued
	bytes          int64 // of the content in queue
	due            bool  // the queue must be flushed before the next state
	flushEach      bool  // every state is flushed as it is accepted
	failure        *StepError
	facts          Facts
	answers        map[any]cachedAnswer
	unknownEffects map[UnknownEffects]bool
	opened         []string // for TakeOpened
	environ        []string // nil until a state sets a variable

	recorder UndoRecorder // nil unless the run is undoable
	acting   ActingState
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
		facts: Facts{}, answers: map[any]cachedAnswer{}, unknownEffects: map[UnknownEffects]bool{},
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

// Run flushes, and then runs a program that is not a step but may change anything, such as a guard.
func (h *Host) Run(ctx context.Context, command process.Command) (process.Result, error) {
	if err := h.Flush(); err != nil {
		return process.Result{}, err
	}
	defer h.DropCaches()
	return h.View().Query(ctx, command)
}
