package host

// Reads is what has been looked at through a host's views. Paths are canonical and need not exist.
// A path can occur more than once.
type Reads struct {
	Paths  []string // where each lookup ended, and the links that it followed
	Listed []string // folders whose entries were read
}

// RecordReads adds all that is looked at from now on to reads, which may be nil. It returns where that went before.
func (h *Host) RecordReads(reads *Reads) (before *Reads) {
	before, h.pending.reads = h.pending.reads, reads
	return before
}

func (s *Reads) addPath(path string) {
	if s != nil && path != "" && (len(s.Paths) == 0 || s.Paths[len(s.Paths)-1] != path) {
		s.Paths = append(s.Paths, path)
	}
}

func (s *Reads) add(other Reads) {
	if s != nil {
		s.Paths, s.Listed = append(s.Paths, other.Paths...), append(s.Listed, other.Listed...)
	}
}

// TakeOpened returns the files that have been opened through any view since the last call. It is good until the next one is.
func (h *Host) TakeOpened() []string {
	opened := h.opened
	h.opened = h.opened[:0]
	return opened
}
