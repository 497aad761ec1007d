package orphans

import (
	"path"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/minion/engine"
	"kmaster/minion/host"
)

// Tracker keeps the ledger during one apply or dry run, and finds the orphans at its end.
type Tracker struct {
	Ledger   *Ledger
	Host     *host.Host
	Renderer *render.Renderer
	Private  string // the minion's own folder on the host, if it is there; backups in it are no orphans
	DryRun   bool
	WholeTop bool

	seeking      bool                // orphans
	planned      map[*sls.Chunk]bool // the states that nothing held back
	dependencies []engine.Dependencies
	touched      map[string]bool // the recorded paths that a step changes
	removed      map[string]bool // with all below them
	uncertain    map[string]bool // the orphans of a dry run that the apply may not find
}

// Proposed records what a state is about to create, and how it changes what was created earlier.
func (r *Tracker) Proposed(proposal engine.Proposal) {
	if r.planned == nil {
		r.planned, r.touched, r.removed = map[*sls.Chunk]bool{}, map[string]bool{}, map[string]bool{}
	}
	r.planned[proposal.Chunk] = true
	if r.DryRun || proposal.NeverPruned || len(proposal.After.Steps()) == 0 {
		return
	}
	replaced := map[string]bool{} // for each path, whether all that it holds is new
	for _, step := range proposal.After.Steps() {
		switch step := step.(type) {
		case host.WriteFile:
			replaced[step.Path] = true
		case host.MakeLink:
			replaced[step.Path] = true
		case host.MakeDir:
			replaced[step.Path] = true
		case host.SetAttributes:
			if !replaced[step.Path] {
				replaced[step.Path] = false
			}
		case host.Remove:
			r.removed[step.Path] = true
		case host.Move:
			r.removed[step.From], r.removed[step.To] = true, true
		}
	}
	for name, isNew := range replaced {
		if isNew {
			r.noteContent(name, proposal)
		} else {
			r.noteAttributes(name, proposal)
		}
	}
}

func (r *Tracker) noteContent(name string, proposal engine.Proposal) {
	old, known := r.Ledger.entries()[name]
	_, err := proposal.Before.Lstat(name)
	created := host.IsMissing(err)
	if !created && !known || r.Private != "" && within(name, func(dir string) bool { return dir == r.Private }) {
		return
	}
	if !created && !proposal.WritesWhole() {
		// An edit keeps what somebody else has put in the file, which must then go on counting as modified.
		if before, err := pathStateOf(proposal.Before, name); err != nil || before != old.pathState {
			return
		}
	}
	now, err := pathStateOf(proposal.After.View, name)
	if err != nil {
		return // a later step removes it, or the write is about to fail
	}
	chunk := proposal.Chunk
	e := entry{Path: name, pathState: now, Top: old.Top || r.WholeTop, writer: writer{
		Module: chunk.Module, ID: chunk.ID, Name: chunk.Name, SLS: chunk.SLS, Watchers: proposal.Watchers,
	}}
	if chunk.Sensitive {
		e.Shown, e.Label = r.Renderer.Scrub(name), r.Renderer.Scrub(chunk.ID)
	}
	r.Ledger.put(e)
	r.touched[name] = true
}

// noteAttributes takes over only those that the step changes. One that was set by hand still counts as a modification.
func (r *Tracker) noteAttributes(name string, proposal engine.Proposal) {
	e, known := r.Ledger.entries()[name]
	if !known {
		return
	}
	before, beforeErr := proposal.Before.Lstat(name)
	after, afterErr := proposal.After.Lstat(name)
	if beforeErr != nil || afterErr != nil || after.Mode.Type() != e.Mode.Type() {
		return
	}
	was := e.pathState
	if after.Mode != before.Mode {
		e.Mode = after.Mode
	}
	if after.Owner != before.Owner {
		e.UID, e.GID = after.Owner.UID, after.Owner.GID
	}
	if e.pathState != was {
		r.Ledger.put(e)
	}
}

// Seek reports whether the run can find orphans, for which it needs the states' dependencies. Call it before the run.
func (r *Tracker) Seek() bool {
	r.seeking = r.WholeTop && !r.Ledger.empty
	if r.seeking {
		go r.Ledger.entries() // beside the states, since the run's end needs them
	}
	return r.seeking
}

// Settle brings the entries of an apply into line with how its steps went, once they are all flushed.
func (r *Tracker) Settle() {
	if r.DryRun || len(r.touched)+len(r.removed) == 0 {
		return
	}
	view := r.Host.View()
	for name, e := range r.Ledger.entries() {
		if !r.touched[name] && !within(name, func(dir string) bool { return r.removed[dir] }) {
			continue
		}
		if _, err := view.Lstat(name); host.IsMissing(err) {
			r.Ledger.forget(name)
		} else if e.Mode.IsRegular() && e.Content == "" {
			if now, err := pathStateOf(view, name); err == nil {
				e.Content = now.Content
				r.Ledger.put(e)
			}
		}
	}
}

// within reports whether a path, or a folder above it, is one of those meant.
func within(name string, meant func(string) bool) bool {
	for ; len(name) > 1; name = path.Dir(name) {
		if meant(name) {
			return true
		}
	}
	return false
}
