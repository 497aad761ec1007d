package host

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"kmaster/internal/base/durable"
)

// Up to this many paths are synced one by one. More share one sync of their file system.
const maxSingleSyncs = 16

// writer carries out file steps on disk.
type writer struct {
	root  string
	dirty map[string]bool // real paths that are not yet synced
	moved bool            // one of those has another name by now

	recorder Recorder // may be nil

	openPath string
	open     *os.Root
}

// in opens a folder, and checks that no link has been put in its path since the plan was made.
// Working relative to it, a user who owns part of the path cannot redirect root's writes.
func (w *writer) in(dir string) (*os.Root, error) {
	dir = path.Clean(w.root + dir)
	if w.open != nil && w.openPath == dir {
		return w.open, nil
	}
	w.close()
	folder, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	opened, openErr := folder.Stat(".")
	resolved, resolveErr := filepath.EvalSymlinks(dir)
	named, statErr := os.Lstat(dir)
	if err = errors.Join(openErr, resolveErr, statErr); err == nil && (resolved != dir || !os.SameFile(opened, named)) {
		err = fmt.Errorf("%s was replaced by a link during the run", dir)
	}
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	w.open, w.openPath = folder, dir
	return folder, nil
}

func (w *writer) close() {
	if w.open != nil {
		w.open.Close()
		w.open = nil
	}
}

// at runs change on the last element of a path, and names the whole path in any error.
func (w *writer) at(target string, change func(folder *os.Root, name string) error) error {
	folder, err := w.in(path.Dir(target))
	if err == nil {
		w.dirty[w.openPath] = true
		err = change(folder, path.Base(strings.TrimPrefix(target, "/")))
	}
	return explain(target, err)
}

// explain names the target rather than the temporary file that the system call saw.
func explain(target string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("cannot change %s: %w", target, durable.Explain(path.Dir(target), errno))
	}
	return fmt.Errorf("cannot change %s: %w", target, err)
}

func (w *writer) temporaries(queue []queued) []string {
	var paths []string
	for _, item := range queue {
		if item.temporary != "" {
			paths = append(paths, w.root+item.temporary)
		}
	}
	return paths
}

func (w *writer) discard(queue []queued) {
	for _, temporary := range w.temporaries(queue) {
		_ = os.Remove(temporary) // most were never made, and the journal has the rest
	}
}

func (w *writer) prepare(write WriteFile, temporary string, inherits bool) error {
	folder, err := w.in(path.Dir(temporary))
	if err != nil {
		return explain(write.Path, err)
	}
	file, err := folder.OpenFile(path.Base(temporary), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return explain(write.Path, err)
	}
	if err := w.fill(file, write.Content); err != nil {
		file.Close()
		return fmt.Errorf("cannot write %s: %w", write.Path, durable.Explain(path.Dir(write.Path), err))
	}
	if write.Owner != NoOwner {
		err = file.Chown(write.Owner.UID, write.Owner.GID)
	}
	if inherits {
		copyExtendedAttributes(w.root+write.Path, file)
	}
	// The mode comes last, because chown clears the setuid bit.
	if err = errors.Join(err, file.Chmod(write.Mode), file.Close()); err == nil {
		w.dirty[w.root+temporary] = true
	}
	return explain(write.Path, err)
}

func (w *writer) fill(file *os.File, content Content) error {
	if w.recorder == nil {
		_, err := content.WriteTo(file)
		return err
	}
	sum := sha256.New()
	_, err := content.WriteTo(io.MultiWriter(file, sum))
	w.recorder.Writes(hex.EncodeToString(sum.Sum(nil)))
	return err
}

func (w *writer) perform(item queued) error {
	switch s := item.Step.(type) {
	case WriteFile:
		err := w.rename(item.temporary, s.Path)
		if errors.Is(err, syscall.EBUSY) {
			return w.overwrite(s, item.temporary)
		}
		return err
	case Move:
		defer w.close()
		w.noteMove(s.From)
		return w.rename(s.From, s.To)
	case MakeDir:
		return w.at(s.Path, func(folder *os.Root, name string) error {
			if err := folder.Mkdir(name, 0o700); err != nil {
				// Another process may have made it since the plan.
				if info, statErr := folder.Lstat(name); statErr != nil || !info.IsDir() {
					return err
				}
			}
			return w.setAttributes(folder, name, SetAttributes(s))
		})
	case MakeLink:
		return w.at(s.Path, func(folder *os.Root, name string) error {
			temporary := path.Base(item.temporary)
			if err := folder.Symlink(s.Target, temporary); err != nil {
				return err
			}
			if err := folder.Lchown(temporary, s.Owner.UID, s.Owner.GID); err != nil {
				return err
			}
			return folder.Rename(temporary, name)
		})
	case SetAttributes:
		return w.at(s.Path, func(folder *os.Root, name string) error { return w.setAttributes(folder, name, s) })
	case SetExtended:
		return w.at(s.Path, func(folder *os.Root, name string) error { return w.setExtended(folder, name, s) })
	case SetTimes:
		w.dirty[w.root+s.Path] = true
		return w.at(s.Path, func(folder *os.Root, name string) error { return folder.Chtimes(name, s.Accessed, s.Modified) })
	case Remove:
		return w.at(s.Path, (*os.Root).RemoveAll)
	}
	return nil
}

// tornError is a failure that has left its target changed.
type tornError struct{ error }

// overwrite copies a temporary file into a target that is itself a mount point, as /etc/hosts is in a container.
// Nothing can be renamed onto one, so this is the one write that is not atomic.
func (w *writer) overwrite(write WriteFile, temporary string) error {
	defer os.Remove(w.root + temporary)
	content, err := (&disk{root: w.root}).open(temporary).Open()
	if err != nil {
		return explain(write.Path, err)
	}
	defer content.Close()
	opened := false
	err = w.at(write.Path, func(folder *os.Root, name string) error {
		file, err := folder.OpenFile(name, os.O_WRONLY, 0)
		if opened = err == nil; !opened {
			return err
		}
		// The old blocks are reused, and cut only afterwards, so that a full disk cannot empty the file.
		size, err := io.Copy(file, content)
		if err == nil {
			err = file.Truncate(size)
		}
		return errors.Join(err, file.Close(), w.setAttributes(folder, name, SetAttributes{write.Path, write.Mode, write.Owner}))
	})
	if err != nil && opened {
		return tornError{err}
	}
	return err
}

func (w *writer) setAttributes(folder *os.Root, name string, s SetAttributes) error {
	if s.Owner != NoOwner {
		if err := folder.Lchown(name, s.Owner.UID, s.Owner.GID); err != nil {
			return err
		}
	}
	info, err := folder.Lstat(name)
	if err != nil || info.Mode()&fs.ModeSymlink != 0 {
		return err
	}
	if info.IsDir() || info.Mode().IsRegular() {
		w.dirty[w.root+s.Path] = true
	}
	return folder.Chmod(name, s.Mode)
}

func (w *writer) rename(from, to string) error {
	common := path.Dir(from)
	for common != "/" && !strings.HasPrefix(to, common+"/") {
		common = path.Dir(common)
	}
	folder, err := w.in(common)
	if err == nil {
		below := len(strings.TrimSuffix(common, "/")) + 1
		err = folder.Rename(from[below:], to[below:])
	}
	w.dirty[w.root+path.Dir(from)], w.dirty[w.root+path.Dir(to)] = true, true
	return explain(to, err)
}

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
