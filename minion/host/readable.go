package host

import "path"

// WorldReadable reports whether every user may read what a path leads to: others may enter each folder on the way,
// and read the file. What does not exist hides nothing. The folder of a staged node, and all above it, do not count.
func (v View) WorldReadable(name string) bool {
	at, info, err := v.walk(name, true)
	if err == nil && !info.IsDir() && info.Mode&0o004 == 0 || err != nil && !IsMissing(err) {
		return false
	}
	for folder := path.Dir(at); path.IsAbs(folder) && folder != "/"; folder = path.Dir(folder) {
		if info, err := v.files.lstat(folder); err == nil && info.Mode&0o001 == 0 {
			return false
		}
	}
	return true
}

// TakeOpened returns the files that have been opened through any view since the last call. It is good until the next one is.
func (h *Host) TakeOpened() []string {
	opened := h.opened
	h.opened = h.opened[:0]
	return opened
}
