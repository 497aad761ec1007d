package host

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Up to this many paths are synced one by one. More share one sync of their file system.
const maxSingleSyncs = 16

// noteMove sees to it that a path which is about to be renamed is synced all the same.
func (w *writer) noteMove(from string) {
	if len(w.dirty) > maxSingleSyncs {
		return
	}
	for name := range w.dirty {
		w.moved = w.moved || Within(name, w.root+from)
	}
}

// sync makes all that was written so far durable.
func (w *writer) sync() error {
	defer clear(w.dirty)
	if len(w.dirty) > maxSingleSyncs || w.moved {
		return syncFileSystems(w.dirty)
	}
	for name := range w.dirty {
		file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
		if errors.Is(err, fs.ErrPermission) {
			return syncFileSystems(w.dirty) // its own mode shuts out a minion that is not root
		}
		if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		// A later step may have removed it, or put a link there. EINVAL is from file systems such as /proc.
		if err != nil && !IsMissing(err) && !errors.Is(err, syscall.ELOOP) && !errors.Is(err, syscall.EINVAL) {
			return err
		}
	}
	return nil
}
