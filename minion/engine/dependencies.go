package engine

import (
	"context"
	"path"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
)

// Dependencies is what one state depends on, whether or not it changed anything.
type Dependencies struct {
	*state.Instance
	Position int                // among the chunks of the run
	Status   report.StateStatus // empty if the run ended before it
	// Reads has all that the state manages or reads, sorted, and always its name if that is a path.
	// A state that a guard or a requisite held back has looked at no more than its guards did.
	host.Reads
	Units []string
	// DescribesNode is false for a state that acts on every run, or only as a reaction. It cannot drift.
	DescribesNode bool
}

// executeRecordingReads runs a task and records what it looks at.
func (r *run) executeRecordingReads(ctx context.Context, t *task, v verdict) result {
	if r.WantDependencies && t.listenerOf == nil {
		if r.reads == nil {
			r.reads = make(map[*task]*host.Reads, len(r.tasks))
		}
		r.reads[t] = &host.Reads{}
		defer r.Host.RecordReads(r.Host.RecordReads(r.reads[t]))
	}
	return r.execute(ctx, t, v)
}

func (r *run) dependencies() []Dependencies {
	if !r.WantDependencies {
		return nil
	}
	all := make([]Dependencies, 0, max(0, len(r.tasks)-len(r.excluded)))
	for position, t := range r.tasks {
		if r.excluded[t] {
			continue
		}
		one := Dependencies{Instance: &t.Instance, Position: position, Units: r.unitsOf(t), DescribesNode: t.describesNode()}
		if t.result != nil {
			one.Status = t.result.status
		}
		if reads := r.reads[t]; reads != nil {
			one.Reads = *reads
		}
		if name := path.Clean(t.Chunk.Name); t.NamesPath() && !slices.Contains(one.Paths, name) {
			one.Paths = append(one.Paths, r.fileOf(name))
		}
		slices.Sort(one.Paths)
		slices.Sort(one.Listed)
		one.Paths, one.Listed = slices.Compact(one.Paths), slices.Compact(one.Listed)
		all = append(all, one)
	}
	return all
}

// unitsOf returns the unit of a service state, under the name that systemd gives it if the state names an alias.
func (r *run) unitsOf(t *task) []string {
	if t.Subject != state.Unit || r.Host.View().Staged() {
		return nil
	}
	name, err := systemd.UnitName(t.Chunk.Name)
	if err != nil {
		return nil
	}
	if unit, err := systemd.ReadUnit(r.Host.View(), name); err == nil {
		name = unit.Name
	}
	return []string{name}
}
