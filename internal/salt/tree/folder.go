package tree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// folder is one root on disk. Its paths, dir aside, are absolute and free of symbolic links.
type folder struct {
	dir     string // as the user named it
	real    string
	bounds  []string   // where a symbolic link may lead
	private []string   // the roots of the pillar, which states must never expose
	ignored ignoreList // what git ignores here or in an earlier root
}

// entry is a path of a folder with its links followed.
type entry struct {
	real, bound string
	info        fs.FileInfo
}

func (f *folder) File(name string) (File, error) {
	if name = path.Clean(name); f.ignored.covers(name) || f.ignored.has(name+"/") {
		return File{}, notFound(name)
	}
	if file, ok := f.plainFile(name, smallFile); ok {
		return file, nil
	}
	e, err := f.resolve(name)
	if err != nil {
		return File{}, err
	}
	if e.info.IsDir() {
		return File{}, notFound(name)
	}
	return f.file(name, e)
}

// A file that is asked for by name is about to be read. Below this size, that is done while it is open anyway.
const smallFile = 8 << 10

// directFile is what readDirect has found.
type directFile struct {
	size    int64
	mode    fs.FileMode
	content []byte // nil if it was not read
}

// plainFile is the fast path for a file that no link leads to, and that nothing is wrong with.
func (f *folder) plainFile(name string, readBelow int64) (File, bool) {
	written := filepath.Join(f.real, name)
	if !visible(name) || withinAny(f.private, written) {
		return File{}, false
	}
	found, ok := readDirect(written, readBelow)
	file := File{Path: name, Origin: f.origin(name), Size: found.size, Mode: found.mode}
	if found.content == nil {
		file.Open = opener(f.real, written)
	} else {
		file.Open = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(found.content)), nil }
	}
	return file, ok && found.size <= MaxFileSize
}

func (f *folder) file(name string, e entry) (File, error) {
	return newFile(name, f.origin(name), e.info, opener(e.bound, e.real))
}

// opener opens a resolved path. A link that has been put in it since cannot lead out of bound.
func opener(bound, resolved string) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) {
		if file, ok := openDirect(resolved); ok {
			return file, nil
		}
		inside, err := filepath.Rel(bound, resolved)
		if err != nil {
			return nil, err
		}
		return os.OpenInRoot(bound, inside)
	}
}

func (f *folder) origin(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) resolve(name string) (entry, error) {
	written := filepath.Join(f.real, name)
	if !visible(name) || withinAny(f.private, written) {
		return entry{}, notFound(name)
	}
	resolved, err := filepath.EvalSymlinks(written)
	if isMissing(err) {
		return entry{}, notFound(name)
	}
	if err != nil {
		return entry{}, fmt.Errorf("%s: %w", f.origin(name), err)
	}
	if withinAny(f.private, resolved) {
		return entry{}, fmt.Errorf("%s is a link into the pillar, which would hand it to every node", f.origin(name))
	}
	at := slices.IndexFunc(f.bounds, func(bound string) bool {
		return within(bound, resolved) && visible(path.Clean("./"+resolved[len(bound):]))
	})
	if at < 0 {
		return entry{}, leavesTree(f.origin(name))
	}
	info, err := os.Lstat(resolved)
	return entry{resolved, f.bounds[at], info}, err
}

func leavesTree(origin string) error {
	return fmt.Errorf("%s is a link that leaves the tree; copy its target in, or name that folder with --states or --pillar", origin)
}

func (f *folder) Under(dir string) ([]File, error) {
	w := walker{folder: f}
	if err := w.visit(path.Clean(dir)); err != nil {
		return nil, err
	}
	slices.SortFunc(w.files, byPath)
	return w.files, nil
}

type walker struct {
	*folder
	files   []File
	folders int
	open    []string // the folders being walked, to notice a link back to one
	outline *Outline // nil unless it is asked for
}

func (w *walker) visit(name string) error {
	if w.ignored.covers(name) || w.ignored.has(name+"/") {
		return nil
	}
	if file, ok := w.plainFile(name, 0); ok && len(w.open) > 0 && len(w.files) < MaxFiles {
		w.files = append(w.files, file)
		return nil
	}
	e, err := w.resolve(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case len(w.files) >= MaxFiles && !e.info.IsDir(), w.folders > MaxFiles:
		return tooManyFiles(w.dir)
	case e.info.IsDir():
		return w.descend(name, e.real)
	case len(w.open) == 0:
		return nil // nothing lies under a file
	}
	file, err := w.file(name, e)
	w.files = append(w.files, file)
	return err
}

func (w *walker) descend(name, dir string) error {
	if slices.ContainsFunc(w.open, func(open string) bool { return within(dir, open) }) {
		return fmt.Errorf("%s is a link to a folder that contains it", w.origin(name))
	}
	children, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	w.folders++
	w.open = append(w.open, dir)
	before := len(w.files) + w.folders
	for _, child := range children {
		below := path.Join(name, child.Name())
		if err := cmp.Or(w.visit(below), w.noteLink(below, dir, child)); err != nil {
			return err
		}
	}
	if w.outline != nil && name != "." && len(w.files)+w.folders == before {
		w.outline.EmptyFolders = append(w.outline.EmptyFolders, name)
	}
	w.open = w.open[:len(w.open)-1]
	return nil
}

func newFile(name, origin string, info fs.FileInfo, open func() (io.ReadCloser, error)) (File, error) {
	if !info.Mode().IsRegular() {
		return File{}, fmt.Errorf("%s is not a regular file, but a folder, pipe, socket or device", origin)
	}
	if info.Size() > MaxFileSize {
		return File{}, fmt.Errorf("%s is past the size limit of 2 GiB for one file", origin)
	}
	return File{Path: name, Origin: origin, Size: info.Size(), Mode: info.Mode().Perm(), Open: open}, nil
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// within reports whether name is dir or lies below it.
func within(dir, name string) bool {
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(dir, "/"))
	return dir != "" && ok && (rest == "" || rest[0] == '/')
}

// visible reports whether a clean path stays below its root and is not left there by an editor or by version control.
func visible(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case slices.Contains([]string{"", "..", ".git", ".hg", ".svn", ".DS_Store"}, part),
			strings.HasSuffix(part, "~"),
			strings.HasPrefix(part, ".#"),
			part[0] == '#' && strings.HasSuffix(part, "#"),
			part[0] == '.' && (strings.HasSuffix(part, ".swp") || strings.HasSuffix(part, ".swo")):
			return false
		}
	}
	return true
}
