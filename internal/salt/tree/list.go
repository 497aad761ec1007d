package tree

import (
	"errors"
	"fmt"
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
		return l[at], l[at].Withheld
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
