package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// FromList returns the given files as a set. Of two with the same path, the first wins.
func FromList(files []File) Files {
	sorted := slices.Clone(files)
	slices.SortStableFunc(sorted, byPath)
	return list(slices.CompactFunc(sorted, func(a, b File) bool { return a.Path == b.Path }))
}

type list []File

func byPath(a, b File) int { return strings.Compare(a.Path, b.Path) }

func (l list) File(name string) (File, error) {
	if at, ok := slices.BinarySearchFunc(l, File{Path: path.Clean(name)}, byPath); ok {
		return l[at], nil
	}
	return File{}, notFound(name)
}

func (l list) Under(dir string) ([]File, error) {
	if dir = path.Clean(dir); dir == "." {
		return slices.Clone(l), nil
	}
	from, _ := slices.BinarySearchFunc(l, File{Path: dir + "/"}, byPath)
	to, _ := slices.BinarySearchFunc(l, File{Path: dir + string('/'+1)}, byPath)
	return slices.Clone(l[from:to]), nil
}

// FromFS returns the files of fsys as a set. Messages put originPrefix, such as "states", before each path.
func FromFS(fsys fs.FS, originPrefix string) Files { return fsFiles{fsys, originPrefix} }

type fsFiles struct {
	fsys   fs.FS
	prefix string
}

func (s fsFiles) File(name string) (File, error) {
	name = path.Clean(name)
	if !visible(name) {
		return File{}, notFound(name)
	}
	info, err := fs.Stat(s.fsys, name)
	if isMissing(err) || err == nil && info.IsDir() {
		return File{}, notFound(name)
	}
	if err != nil {
		return File{}, err
	}
	return newFile(name, path.Join(s.prefix, name), info, func() (io.ReadCloser, error) { return s.fsys.Open(name) })
}

func (s fsFiles) Under(dir string) ([]File, error) {
	if dir = path.Clean(dir); !visible(dir) {
		return nil, nil
	}
	var files []File
	err := fs.WalkDir(s.fsys, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil && !isMissing(err) {
			return err
		}
		if name == dir || entry.IsDir() || !visible(name) {
			return nil
		}
		file, err := s.File(name)
		if files = append(files, file); len(files) > MaxFiles {
			return tooManyFiles(s.prefix)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(files, byPath)
	return files, nil
}

// overlay is several sets, of which the first that has a path wins.
type overlay []Files

func (o overlay) File(name string) (File, error) {
	for _, layer := range o {
		if file, err := layer.File(name); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	return File{}, notFound(name)
}

func (o overlay) Under(dir string) ([]File, error) {
	var all []File
	for _, layer := range o {
		files, err := layer.Under(dir)
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	merged := FromList(all).(list)
	if len(merged) > MaxFiles {
		return nil, tooManyFiles("--states")
	}
	return merged, nil
}

func notFound(name string) error { return fmt.Errorf("%q: %w", name, fs.ErrNotExist) }

func tooManyFiles(origin string) error {
	return fmt.Errorf("%s is past the limit of %d files in a tree", origin, MaxFiles)
}
