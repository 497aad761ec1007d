package host

import (
	"maps"
	"slices"
)

// Cached returns what query returns, asking again only after the host has been changed.
func Cached[T any](v View, key any, query func() (T, error)) (T, error) {
	v.exitIfAbandoned()
	known := v.host.answers[key]
	if answer, ok := known.answer.(T); ok {
		v.host.pending.reads.add(known.reads)
		return answer, nil
	}
	var reads Reads
	outer := v.host.RecordReads(&reads)
	defer func() { v.exitIfAbandoned(); v.host.RecordReads(outer); outer.add(reads) }()
	answer, err := query()
	v.exitIfAbandoned()
	if err == nil {
		v.host.answers[key] = cachedAnswer{answer, reads}
	}
	return answer, err
}

// cachedAnswer is an answer, and what was looked at to find it. Each state that uses the answer depends on that.
type cachedAnswer struct {
	answer any
	reads  Reads
}

// dropAnswers forgets the answers that rest on a path which a step changes.
func (h *Host) dropAnswers(step Step) {
	for _, changed := range PathsOf(step) {
		maps.DeleteFunc(h.answers, func(_ any, known cachedAnswer) bool {
			return slices.ContainsFunc(known.reads.Paths, func(seen string) bool { return Within(seen, changed) })
		})
	}
}

// DropCaches drops what is cached about the host, for a caller that has waited for it to change.
func (h *Host) DropCaches() {
	clear(h.answers)
	h.pending.dropRecent()
	if h.disk != nil {
		clear(h.disk.folders)
	}
}

// recentFile is the regular file that a draft last found, at a path without links. A plan asks about its file
// several times in a row, and one answer does for them all. It is dropped by any step, and by any program that runs.
type recentFile struct {
	draft fileSystem
	path  string
	info  Info
}

// remember keeps a lookup if the view is a draft's. Other views last for long, and may wait for a file to change.
func (v View) remember(path string, info Info) {
	if own, ok := v.files.(*layer); ok && own != &v.host.pending && info.IsFile() {
		v.host.pending.recent = recentFile{v.files, path, info}
	}
}

// dropRecent reaches the host's own layer, also from a draft's.
func (l *layer) dropRecent() {
	if below, ok := l.below.(*layer); ok {
		l = below
	}
	l.recent = recentFile{}
}
