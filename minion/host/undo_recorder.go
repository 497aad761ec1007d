package host

import (
	"context"
	"fmt"
	"slices"

	"kmaster/minion/store/journal"
)

// UndoRecorder keeps what a run replaces, so that the run can be undone. A change that it fails to record is not made.
type UndoRecorder interface {
	// Save records what a file step will replace below root. It sees the disk as it was before the step's group.
	Save(root string, step Step) error
	// RecordWrite records the SHA-256 of a file that is about to be put in place.
	RecordWrite(digest string)
	// RecordAction records an action by its inverses.
	RecordAction(acting ActingState, inverses []Inverse)
	// RecordIrreversible records an action that cannot be undone. The result takes that back, for one that changed nothing.
	RecordIrreversible(acting ActingState) (retract func())
	// Sync makes everything recorded so far durable.
	Sync() error
}

// ActingState is the state that proposed an action.
type ActingState struct {
	journal.Reactor
	Function string `json:"function"`
	Reacts   bool   `json:"reacts,omitempty"` // it acts because another state changed
}

// Inverse says how one setting of the running system was before an action.
type Inverse struct {
	Kind InverseKind `json:"kind"`
	Name string      `json:"name,omitempty"` // a path under /proc/sys, a unit, or a table of the firewall
	Was  string      `json:"was,omitempty"`
	Job  string      `json:"job,omitempty"` // what the action asks of a unit
}

// InverseKind is a kind of setting.
type InverseKind string

// The kinds of settings.
const (
	KernelParameter InverseKind = "sysctl"
	UnitActive      InverseKind = "active"
	UnitAtBoot      InverseKind = "at-boot"
	UnitsLoaded     InverseKind = "daemon-reload"
	FirewallTable   InverseKind = "firewall" // Was is a netfilter.Change, as JSON
)

// Inverter finds an action's inverses, just before it runs.
type Inverter func(ctx context.Context, live *Live) ([]Inverse, error)

// KnownInverses is the Inverter of an action whose plan knows its inverses.
func KnownInverses(inverses ...Inverse) Inverter {
	return func(context.Context, *Live) ([]Inverse, error) { return inverses, nil }
}

func (a Action) irreversible() bool { return a.Undo == nil && !a.Harmless }

// Irreversible reports whether the draft has a step that no undo can take back.
func (d *Draft) Irreversible() bool {
	return slices.ContainsFunc(d.steps, func(step Step) bool { action, ok := step.(Action); return ok && action.irreversible() })
}

// RecordUndo makes the run undoable.
func (h *Host) RecordUndo(recorder UndoRecorder) { h.recorder = recorder }

// ActFor names the state whose actions come next.
func (h *Host) ActFor(acting ActingState) { h.acting = acting }

// runRecorded runs an action once its inverses, or the lack of them, are on disk.
func (h *Host) runRecorded(ctx context.Context, action Action, live *Live) (Outcome, error) {
	retract := func() {}
	var err error
	if action.irreversible() {
		retract = h.recorder.RecordIrreversible(h.acting)
	} else if action.Undo != nil {
		var inverses []Inverse
		if inverses, err = action.Undo(ctx, live); err == nil {
			h.recorder.RecordAction(h.acting, inverses)
		}
	}
	if err == nil {
		err = h.recorder.Sync()
	}
	if err != nil {
		retract()
		return Outcome{Unchanged: true}, unrecorded(err)
	}
	outcome, err := action.Run(ctx, live)
	if outcome.Unchanged {
		retract()
	}
	return outcome, err
}

func unrecorded(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the change was not made, because it cannot be recorded for an undo: %w", err)
}
