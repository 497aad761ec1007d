package host

import (
	"maps"
	"slices"
)

// Reads is what has been looked at through a host's views. Paths are canonical and need not exist.
// A path can occur more than once.
type Reads struct {
	Paths  []string // where each lookup ended, and the links that it followed
	Listed []string // folders whose entries were read
}

// Record adds all that is looked at from now on to a sight, or to none. It returns the one that was recorded before.
func (h *Host) Record(sight *Reads) (before *Reads) {
	before, h.pending.sight = h.pending.sight, sight
	return before
}

func (s *Reads) see(path string) {
	if s != nil && path != "" && (len(s.Paths) == 0 || s.Paths[len(s.Paths)-1] != path) {
		s.Paths = append(s.Paths, path)
	}
}

func (s *Reads) add(other Reads) {
	if s != nil {
		s.Paths, s.Listed = append(s.Paths, other.Paths...), append(s.Listed, other.Listed...)
	}
}

// memo is an answer, and what was looked at to find it. Each state that uses the answer depends on that.
type memo struct {
	answer any
	sight  Reads
}

// dropMemos forgets the answers that rest on a path which a step changes.
func (h *Host) dropMemos(step Step) {
	for _, changed := range PathsOf(step) {
		maps.DeleteFunc(h.memos, func(_ any, known memo) bool {
			return slices.ContainsFunc(known.sight.Paths, func(seen string) bool { return Within(seen, changed) })
		})
	}
}
