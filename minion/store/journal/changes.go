package journal

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// State names a state from one run to the next.
type State struct {
	Module string `json:"module"`
	ID     string `json:"id"`
	Name   string `json:"name"`
}

// Change is what a state did in a run that had only a part of the node's SLS. States in the others may watch it.
type Change struct {
	State
	SLS   []string `json:"sls"`             // its own, and then those that included it
	Paths []string `json:"paths,omitempty"` // that it changed, other than its name
	Run   int      `json:"run"`             // a later run has a higher number
	Job   string   `json:"job,omitempty"`   // whose undo takes it back
}

// Watch is one entry of a state's watch, listen or onchanges.
type Watch struct {
	Module       string `json:"module"`
	ID           string `json:"id"`
	TargetModule string `json:"target_module"`
	Target       string `json:"target"`
}

// Delivery says that a watch has been given the changes up to a run. One number for each watch keeps the journal small
// where many states watch many others.
type Delivery struct {
	Watch
	Run int `json:"run"`
}

// Backlog is the changes that not every watch may have been given.
type Backlog struct {
	Changes    []Change   `json:"changes,omitempty"`
	Deliveries []Delivery `json:"heard,omitempty"`
}

func compareStates(a, b State) int {
	return cmp.Or(cmp.Compare(a.Module, b.Module), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Name, b.Name))
}

// decoded returns the changes by their states.
func (j *Journal) decoded() map[State]Change {
	if j.undecoded != nil {
		var r record
		_ = json.Unmarshal(j.undecoded, &r) // the checksum covers it
		for _, change := range r.Changes {
			j.changes[change.State] = change
		}
		j.undecoded = nil
	}
	return j.changes
}

// LastChange returns the number of the last run that has added to the backlog, or 0 if that is empty.
func (j *Journal) LastChange() int {
	if j.undecoded == nil && len(j.changes) == 0 {
		return 0
	}
	return j.lastChange
}

// Changes lists the changes of the backlog, oldest first.
func (j *Journal) Changes() []Change {
	return slices.SortedFunc(maps.Values(j.decoded()), func(a, b Change) int { return cmp.Or(a.Run-b.Run, compareStates(a.State, b.State)) })
}

// Backlog returns the whole backlog.
func (j *Journal) Backlog() Backlog { return Backlog{Changes: j.Changes(), Deliveries: j.deliveries()} }

func (j *Journal) deliveries() (all []Delivery) {
	if j.LastChange() == 0 {
		return nil
	}
	for watch, run := range j.delivered {
		all = append(all, Delivery{watch, run})
	}
	slices.SortFunc(all, func(a, b Delivery) int {
		return cmp.Or(cmp.Compare(a.Module, b.Module), cmp.Compare(a.ID, b.ID), cmp.Compare(a.TargetModule, b.TargetModule), cmp.Compare(a.Target, b.Target))
	})
	return all
}

// NextRun returns a number above that of every run in the backlog.
func (j *Journal) NextRun() int { return j.lastRun + 1 }

// NoteChange adds a change that is about to be made, in place of its state's last. It is durable after the next Sync.
// The result takes it back, if the change did not happen.
func (j *Journal) NoteChange(change Change) (withdraw func()) {
	earlier, had := j.decoded()[change.State]
	j.add(record{Change: &change})
	return func() {
		if had {
			j.add(record{Change: &earlier})
		} else {
			j.add(record{Unchanged: &change.State})
		}
	}
}

// WasDelivered reports whether a watch has been given the changes of a run.
func (j *Journal) WasDelivered(watch Watch, run int) bool { return j.delivered[watch] >= run }

// NoteDelivered records that a watch has been given the changes up to a run. Call it after AddPending, so that no crash leaves this record without that one.
func (j *Journal) NoteDelivered(watch Watch, run int) {
	if !j.WasDelivered(watch, run) {
		j.add(record{Delivered: &Delivery{watch, run}})
	}
}

// ClearBacklog forgets the backlog, once every watch of the node has been given it.
func (j *Journal) ClearBacklog() {
	if j.LastChange() > 0 {
		j.add(record{AllDelivered: true})
	}
}

// RestoreBacklog takes the backlog back to what it was before a job. Of the job's own changes it keeps those that remain,
// and all if a later run has passed them on: their undo is then a change too. What is kept counts as new.
func (j *Journal) RestoreBacklog(before Backlog, job string, remains func(State) bool) {
	old := make(map[State]int, len(before.Changes))
	for _, change := range before.Changes {
		old[change.State] = change.Run
	}
	kept := slices.DeleteFunc(j.Changes(), func(change Change) bool {
		if change.Job == job {
			return change.Run == j.lastRun && !remains(change.State)
		}
		return old[change.State] == change.Run
	})
	j.ClearBacklog()
	for _, change := range before.Changes {
		j.NoteChange(change)
	}
	for _, delivery := range before.Deliveries {
		j.NoteDelivered(delivery.Watch, delivery.Run)
	}
	run := j.NextRun()
	for _, change := range kept {
		change.Run = run
		j.NoteChange(change)
	}
}

func (j *Journal) replayBacklog(r record) {
	switch {
	case r.Change != nil:
		j.decoded()[r.Change.State], j.lastChange = *r.Change, max(j.lastChange, r.Change.Run)
	case r.LastChange > 0:
		j.lastChange = r.LastChange
	case r.Unchanged != nil:
		delete(j.decoded(), *r.Unchanged)
	case r.Delivered != nil:
		j.delivered[r.Delivered.Watch], j.lastRun = r.Delivered.Run, max(j.lastRun, r.Delivered.Run)
	case r.AllDelivered:
		j.undecoded = nil
		clear(j.changes)
		clear(j.delivered)
	}
	j.lastRun = max(j.lastRun, j.lastChange)
}
