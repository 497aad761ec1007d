package engine

import (
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
	"kmaster/minion/system/grains"
)

// grainsView is what the tasks of a run share about its grains.
type grainsView struct {
	stale bool // a dry run has reloaded them without the changes that an apply would have made by then
}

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
	if r.Mode.IsDry() {
		r.addUnwritten(fresh)
	}
	t.grains.stale = r.Mode.IsDry() && (outcome.pending || r.anyPending())
	current := r.Renderer.Node().Grains
	for _, key := range slices.Concat(current.Keys(), fresh.Keys()) {
		switch v, found := fresh.Lookup(key); {
		case slices.Contains(grains.Fixed, key):
		case found:
			current.Set(key, v)
		default:
			current.Delete(key)
		}
	}
	return outcome
}

// addUnwritten adds the grains that a dry run has only proposed to write.
func (r *run) addUnwritten(fresh *value.Dict) {
	path := grains.WrittenPath(r.DataDir, r.Host.View().Staged())
	if view := r.Host.View(); view.Pending(path) {
		text, _ := view.ReadFile(path) // a state has just proposed it
		written, _ := grains.ParseWritten(path, []byte(text))
		fresh.Update(written)
	}
}

// readsStaleGrains reports whether a dry run may show a task other grains than the apply would.
func (r *run) readsStaleGrains(t *task) bool {
	if !t.grains.stale {
		return false
	}
	return t.Has(state.GrainsKeys) ||
		t.hasTemplate() && (r.templateReads(t, "grains") != no || r.templateReads(t, "salt") != no)
}
