package engine

import (
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// grainsView is what the tasks of a run share about its grains.
type grainsView struct {
	stale bool // a dry run has reloaded them without the changes that an apply would have made by then
}

// assigned are the grains that the master fixes, and that no state can change.
var assigned = []value.Value{"id", "roles", "cloud", nodefacts.Grain}

// reloadGrains collects the grains again after a task that asks for it, for the templates and slots of later ones.
func (r *run) reloadGrains(t *task, outcome result) result {
	if !t.options.ReloadGrains || r.LoadGrains == nil {
		return outcome
	}
	if r.Host.Flush() != nil {
		return outcome // a step has failed, which reconcile deals with
	}
	fresh, err := r.LoadGrains()
	if err != nil {
		outcome.status, outcome.comment = report.Failed, outcome.comment+". reload_grains: "+err.Error()
		return outcome
	}
	t.grains.stale = r.Mode.IsDry() && (outcome.pending || r.anyPending())
	grains := r.Renderer.Node().Grains
	for _, key := range slices.Concat(grains.Keys(), fresh.Keys()) {
		switch v, found := fresh.Lookup(key); {
		case slices.Contains(assigned, key):
		case found:
			grains.Set(key, v)
		default:
			grains.Delete(key)
		}
	}
	return outcome
}

// readsStaleGrains reports whether a dry run may show a task other grains than the apply would.
func (r *run) readsStaleGrains(t *task) bool {
	if !t.grains.stale {
		return false
	}
	return t.Has(state.GrainsKeys) ||
		t.hasTemplate() && (r.templateReads(t, "grains") != no || r.templateReads(t, "salt") != no)
}
