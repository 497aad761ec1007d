package engine

import (
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/sls"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// This file selects the states of a partial run: a check or a repair of drift, or a renewal.

func (t *task) isGated() bool {
	return t.has(onChanges, onChangesAny, onFail, onFailAny, onFailAll, prereq)
}

// describesNode reports whether a state would change only if the node differs from it. Others act on every run,
// follow something beyond the node, or run only as a reaction.
func (t *task) describesNode() bool {
	switch kind := t.Kind(); {
	case t.isGated():
		return false
	case kind == state.Acts:
		return t.hasCommandGuard() || len(t.options.Creates) > 0
	default:
		return kind == state.Describes
	}
}

func (r *run) isSelected(t *task) bool {
	switch {
	case !r.Mode.IsPartial() || t.Kind() == state.Supplies:
		return true
	case r.Mode.renews():
		return r.startsRenewal(t)
	}
	return r.Only(t.Chunk) && t.describesNode()
}

// restrictToMode changes what a task's requisites say to what a partial mode makes of it.
func (r *run) restrictToMode(t *task, v verdict) verdict {
	if !r.Mode.IsPartial() {
		return v
	}
	if r.Mode == CheckDrift {
		v = verdict{omitted: v.omitted}
		if t.has(watch, watchAny) || !t.has(onChanges, onChangesAny) {
			v.react = t.pendingTrigger()
		} else {
			v.changed = t.pendingTrigger()
		}
	}
	triggered := v.react.level != no && t.reacts() || v.changed.level != no || r.Mode != CheckDrift && t.isGated() && v.settled == nil
	if r.isSelected(t) || triggered || r.followsRenewal(t, v) {
		delete(r.excluded, t)
		return v
	}
	r.excluded[t] = true
	if v.settled == nil {
		v.settled = &result{status: report.OK}
	}
	return v
}

// dropExcluded drops the results of the states that the mode has left out, and returns the chunks of the others.
func (r *run) dropExcluded() (chunks []*sls.Chunk) {
	if !r.Mode.IsPartial() {
		return nil
	}
	r.finished = slices.DeleteFunc(r.finished, func(t *task) bool { return r.excluded[t] })
	for _, t := range r.finished {
		chunks = append(chunks, t.Chunk)
		// Old package lists leave open which version would come, not whether the package is missing.
		if t.Subject == state.Package && t.result.status == report.Unknown && t.result.changed && !t.hasCommandGuard() {
			t.result.status = report.Changed
		}
	}
	if r.Mode == CheckDrift {
		r.ignoreRoundTrips()
	}
	return chunks
}

// ignoreRoundTrips takes back the changes of states that together leave a file as it is, as when one writes it
// and the next appends to it.
func (r *run) ignoreRoundTrips() {
	byFile := map[string][]*task{}
	for _, t := range r.finished {
		if written := r.secrets.wrote[t]; t.result.status == report.Changed && !t.result.acts && len(written) == 1 {
			byFile[written[0]] = append(byFile[written[0]], t)
		}
	}
	for name, writers := range byFile {
		if len(writers) > 1 && sameFile(r.Host.View(), r.Host.Disk(), name) {
			for _, t := range writers {
				t.result = &result{status: report.OK}
			}
		}
	}
}

func sameFile(a, b host.View, name string) bool {
	infoA, errA := a.Lstat(name)
	infoB, errB := b.Lstat(name)
	if errA != nil || errB != nil || infoA.Mode != infoB.Mode || infoA.Owner != infoB.Owner || infoA.Size != infoB.Size {
		return false
	}
	contentA, errA := a.Open(name)
	contentB, errB := b.Open(name)
	if errA != nil || errB != nil {
		return false
	}
	same, err := contentA.Equal(contentB)
	return same && err == nil
}
