// Package hotfix keeps the jobs that a master starts by itself from taking back a later apply of named SLS, or a
// change by kminion apply or a call of states. Such an apply records in the journal what it sets, before it does.
package hotfix

import (
	"fmt"
	"slices"

	"kmaster/internal/salt/sls"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/store/journal"
)

// maxOverridden bounds the hotfixes that are remembered by their IDs alone, which a master may still name.
const maxOverridden = 1000

// Origin says who has asked for an apply. With the zero value, as for a repair, nothing is recorded or left in place.
type Origin struct {
	Job       string
	Sequence  uint64 // 0 from a master that does not order its applies
	Revision  string
	Inputs    string // a hash of the files and the pillar
	Automatic bool   // the master has started it by itself
	Newest    string // of an automatic job: the newest hotfix that the master knows
	Local     bool   // it has no place among the master's applies: kminion apply, or a call
	Call      bool   // state.single or state.sls_id
}

// Run is the part that hotfixes play in one apply.
type Run struct {
	Origin
	Journal  *journal.Journal
	Host     *host.Host
	Policy   func(name string) []byte // what a certificate's policy gives this node
	WholeTop bool
	Undoable bool

	recording bool
	newer     *settings // nil if no hotfix is newer than this job
}

// Begin comes before the SLS are compiled. It refuses an automatic job that cannot tell what to leave alone.
func (r *Run) Begin() error {
	if r.Job == "" || r.Local {
		return nil
	}
	hotfixes := withoutOverridden(r.Journal.Hotfixes())
	if r.Automatic {
		if r.Newest != "" && !slices.ContainsFunc(hotfixes, func(h journal.Hotfix) bool { return h.Job == r.Newest }) {
			return fmt.Errorf("nothing was run, so as not to take back job %s, a later apply of named SLS: "+
				"this node has no record of what that job set, as when it ran under an older kminion; apply the whole top file", r.Newest)
		}
		r.newer = settingsOf(slices.DeleteFunc(hotfixes, func(h journal.Hotfix) bool { return !r.predates(h) }))
	} else if !r.WholeTop && r.Sequence > 0 {
		r.recording = true
		if len(hotfixes) == 0 || hotfixes[len(hotfixes)-1].Job != r.Job { // otherwise it goes on after a reboot
			r.Journal.SetHotfixes(append(hotfixes, journal.Hotfix{Job: r.Job, Sequence: r.Sequence, Revision: r.Revision, Inputs: r.Inputs}))
		}
	}
	if last := r.Journal.Applied(); r.Sequence > 0 && r.Revision != last.Revision && (r.WholeTop && !r.Automatic || r.Sequence > last.Sequence) {
		r.Journal.NoteApplied(journal.Applied{Revision: r.Revision, Sequence: r.Sequence})
	}
	return nil
}

// predates reports whether this job could take a hotfix back. With the same inputs it can only repeat it.
func (r *Run) predates(h journal.Hotfix) bool {
	switch {
	case r.Inputs != "" && r.Inputs == h.Inputs:
		return false
	case h.Local:
		return r.Sequence <= h.Sequence || r.Revision == h.Revision
	}
	return r.Sequence < h.Sequence
}

// Outdated reports whether the node has something newer than what this job applies.
func (r *Run) Outdated() bool { return r.newer != nil }

// Compiled records the states of a hotfix. Those that change nothing count too: an older revision might change them.
func (r *Run) Compiled(catalog state.Catalog, chunks []*sls.Chunk) {
	if r.recording = r.recording && !catalog.AreTransient(chunks); !r.recording {
		return
	}
	for _, chunk := range chunks {
		instance := catalog.Instance(chunk)
		r.Journal.NoteSetting(journal.Setting{Subjects: subjectsOf(r.Host.View(), &instance), Digest: r.digestOf(&instance)})
	}
}

// Proposed records the paths that a hotfix is about to write. Of kminion apply, which may have the whole top file,
// only the states that change count.
func (r *Run) Proposed(proposal engine.Proposal) {
	steps := proposal.After.Steps()
	if len(steps) == 0 {
		return
	}
	if applied := r.Journal.Applied(); r.Local && !r.recording && applied.Sequence > 0 {
		r.recording = true
		r.Journal.SetHotfixes(append(withoutRepeats(r.Journal.Hotfixes()),
			journal.Hotfix{Job: r.Job, Sequence: applied.Sequence, Revision: applied.Revision, Inputs: r.Inputs, Local: true, Call: r.Call}))
	}
	if !r.recording {
		return
	}
	subjects := pathsOf(steps)
	if r.Local {
		subjects = append(subjects, subjectsOf(proposal.Before, proposal.Instance)...)
	}
	if len(subjects) > 0 {
		r.Journal.NoteSetting(journal.Setting{Subjects: subjects, Digest: r.digestOf(proposal.Instance)})
	}
}

// SetBy implements engine.Hotfixes, for a job that is Outdated.
func (r *Run) SetBy(instance *state.Instance, steps []host.Step) string {
	switch setter := r.newer.setter(r.Host.View(), instance, r.digestOf(instance), steps); {
	case setter == nil:
		return ""
	case setter.Call:
		return "a call"
	case setter.Local:
		return "kminion apply"
	default:
		return "job " + setter.Job
	}
}

// Succeeded ends the hotfixes that an apply of the whole top file has replaced.
func (r *Run) Succeeded() {
	hotfixes := r.Journal.Hotfixes()
	switch {
	case r.Job == "" || r.Local || !r.WholeTop || len(hotfixes) == 0:
	case r.Automatic:
		r.Journal.SetHotfixes(slices.DeleteFunc(withoutOverridden(hotfixes), func(h journal.Hotfix) bool {
			return h.Sequence < r.Sequence && !r.predates(h)
		}))
	case r.Undoable:
		r.Journal.SetHotfixes(append(slices.Clone(hotfixes), journal.Hotfix{Job: r.Job, Sequence: r.Sequence, Whole: true}))
	default:
		r.Journal.SetHotfixes(nil)
	}
}

// withoutRepeats returns a copy without the local hotfixes that later ones have wholly overridden, where neither can
// be undone. So a call on a schedule does not make the journal grow.
func withoutRepeats(hotfixes []journal.Hotfix) (kept []journal.Hotfix) {
	later := map[string]bool{}
	for _, h := range slices.Backward(hotfixes) {
		counts := !h.Local || h.Job != ""
		if !counts {
			for _, setting := range h.Settings {
				for _, subject := range setting.Subjects {
					counts, later[subject] = counts || !later[subject], true
				}
			}
		}
		if counts {
			kept = append(kept, h)
		}
	}
	slices.Reverse(kept)
	return kept
}

// withoutOverridden returns a list in which each subject has one hotfix. The journal keeps what is overridden until
// the master's next apply, since an undo may bring it back.
func withoutOverridden(hotfixes []journal.Hotfix) (kept []journal.Hotfix) {
	later, overridden := map[string]bool{}, 0
	for _, h := range slices.Backward(hotfixes) {
		if h.Whole {
			break
		}
		all := h.Settings
		h.Settings = nil
		for _, setting := range all {
			setting.Subjects = slices.DeleteFunc(slices.Clone(setting.Subjects), func(s string) bool { return later[s] })
			if len(setting.Subjects) > 0 {
				h.Settings = append(h.Settings, setting)
			}
		}
		for _, setting := range h.Settings {
			for _, subject := range setting.Subjects {
				later[subject] = true
			}
		}
		if len(h.Settings) == 0 {
			overridden++
			if h.Local || overridden > maxOverridden {
				continue
			}
		}
		kept = append(kept, h)
	}
	slices.Reverse(kept)
	return kept
}
