package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"kmaster/internal/base/durable"
)

// writer carries out file steps on disk.
type writer struct {
	root  string
	dirty map[string]bool // real paths that are not yet synced
	moved bool            // one of those has another name by now

	recorder UndoRecorder // may be nil

	openPath string
	open     *os.Root
}

// perform carries out one step.
func (w *writer) perform(item queued) error {
	switch s := item.Step.(type) {
	case WriteFile:
		return w.putInPlace(s, item.temporary)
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
	case MakeHardLink:
		return w.makeHardLink(s, item.temporary)
	case MakeNode:
		return w.makeNode(s, item.temporary)
	case RemoveEmptyDir:
		defer w.close()
		return w.at(s.Path, removeEmptyDir)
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
	return explain(to, w.between(from, to, (*os.Root).Rename))
}

// between runs change on two paths, from the folder that they have in common.
func (w *writer) between(from, to string, change func(folder *os.Root, from, to string) error) error {
	common := path.Dir(from)
	for common != "/" && !strings.HasPrefix(to, common+"/") {
		common = path.Dir(common)
	}
	folder, err := w.in(common)
	if err == nil {
		below := len(strings.TrimSuffix(common, "/")) + 1
		err = change(folder, from[below:], to[below:])
	}
	w.dirty[w.root+path.Dir(from)], w.dirty[w.root+path.Dir(to)] = true, true
	return err
}
