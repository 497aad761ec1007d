package engine

import (
	"context"
	"path"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/sls"
	"kmaster/minion/host"
	"kmaster/minion/system/systemd"
)

// Dependencies is what one state depends on, whether or not it changed anything.
type Dependencies struct {
	Position int // among the chunks of the run
	Chunk    *sls.Chunk
	Status   report.StateStatus // empty if the run ended before it
	// Sight has all that the state manages or reads, sorted, and always its name if that is a path.
	// A state that a guard or a requisite held back has looked at no more than its guards did.
	host.Reads
	Units []string
	// DescribesNode is false for a state that acts on every run, or only as a reaction. It cannot drift.
	DescribesNode bool
}

// executeInSight runs a task and records what it looks at.
func (r *run) executeInSight(ctx context.Context, t *task, v verdict) result {
	if r.Dependencies != nil && t.listenerOf == nil {
		if r.sights == nil {
			r.sights = make(map[*task]*host.Reads, len(r.tasks))
		}
		r.sights[t] = &host.Reads{}
		defer r.Host.Record(r.Host.Record(r.sights[t]))
	}
	return r.execute(ctx, t, v)
}

func (r *run) reportFootprints() {
	if r.Dependencies == nil {
		return
	}
	for position, t := range r.tasks {
		if r.aside[t] {
			continue
		}
		footprint := Dependencies{Position: position, Chunk: t.chunk, Units: r.unitsOf(t), DescribesNode: t.describesNode()}
		if t.result != nil {
			footprint.Status = t.result.status
		}
		if sight := r.sights[t]; sight != nil {
			footprint.Reads = *sight
		}
		if name := path.Clean(t.chunk.Name); path.IsAbs(name) && t.chunk.Module != "cmd" && !slices.Contains(footprint.Paths, name) {
			footprint.Paths = append(footprint.Paths, r.fileOf(name))
		}
		slices.Sort(footprint.Paths)
		slices.Sort(footprint.Listed)
		footprint.Paths, footprint.Listed = slices.Compact(footprint.Paths), slices.Compact(footprint.Listed)
		r.Dependencies(footprint)
	}
}

// unitsOf returns the unit of a service state, under the name that systemd gives it if the state names an alias.
func (r *run) unitsOf(t *task) []string {
	if t.chunk.Module != "service" || r.Host.View().Staged() {
		return nil
	}
	name, err := systemd.UnitName(t.chunk.Name)
	if err != nil {
		return nil
	}
	if unit, err := systemd.ReadUnit(r.Host.View(), name); err == nil {
		name = unit.Name
	}
	return []string{name}
}
