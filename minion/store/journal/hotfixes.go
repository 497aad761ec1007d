package journal

import (
	"slices"
)

// Hotfix is an apply that the master's own jobs must not take back. A later one overrides an earlier one's settings.
type Hotfix struct {
	Job      string `json:"job"`
	Sequence uint64 `json:"sequence"`
	Revision string `json:"revision,omitempty"`
	Inputs   string `json:"inputs,omitempty"` // a hash of its files and pillar
	// Local is for kminion apply and calls. Its sequence and revision are those that the node had from the master.
	Local bool `json:"local,omitempty"`
	// Call is for a local one that a call has made.
	Call bool `json:"call,omitempty"`
	// Whole is for an apply of the whole top file that may yet be undone. It overrides all earlier ones, and sets nothing.
	Whole    bool      `json:"whole,omitempty"`
	Settings []Setting `json:"settings,omitempty"`
}

// Setting is what one state of a hotfix manages.
type Setting struct {
	Subjects []string `json:"subjects"`
	Digest   string   `json:"digest,omitempty"` // of its arguments, if those say all that it does
}

// Applied is the revision that the master last gave the node, and the sequence of the first apply that did.
type Applied struct {
	Revision string `json:"revision"`
	Sequence uint64 `json:"sequence"`
}

// Hotfixes lists the hotfixes, oldest first. Callers must not change them.
func (j *Journal) Hotfixes() []Hotfix { return j.hotfixes }

// SetHotfixes replaces the list. It is durable after the next Sync, as are the other changes to it.
func (j *Journal) SetHotfixes(hotfixes []Hotfix) {
	if len(hotfixes)+len(j.hotfixes) > 0 {
		j.add(record{Hotfixes: new(append([]Hotfix{}, hotfixes...))}) // null would read as no record
	}
}

// NoteSetting adds to the newest hotfix.
func (j *Journal) NoteSetting(setting Setting) { j.add(record{Setting: &setting}) }

// UndoHotfix drops what a job has set and overridden. Its ID stays known.
func (j *Journal) UndoHotfix(job string) {
	if at := slices.IndexFunc(j.hotfixes, func(hotfix Hotfix) bool { return hotfix.Job == job }); at >= 0 {
		hotfixes := slices.Clone(j.hotfixes)
		hotfixes[at].Settings, hotfixes[at].Whole = nil, false
		j.SetHotfixes(hotfixes)
	}
}

// Applied returns what NoteApplied recorded last.
func (j *Journal) Applied() Applied { return j.applied }

// NoteApplied records a revision that the master has given the node.
func (j *Journal) NoteApplied(applied Applied) { j.add(record{Applied: &applied}) }

func (j *Journal) replayHotfixes(r record) {
	switch {
	case r.Hotfixes != nil:
		j.hotfixes = slices.Clone(*r.Hotfixes)
	case r.Setting != nil && len(j.hotfixes) > 0:
		newest := &j.hotfixes[len(j.hotfixes)-1]
		newest.Settings = append(newest.Settings, *r.Setting)
	case r.Applied != nil:
		j.applied = *r.Applied
	}
}
