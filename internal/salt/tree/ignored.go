package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// ErrIgnored is the cause for a state file that is on the operator's disk, but that git ignores. It does not match
// fs.ErrNotExist, so that nothing takes the next source or goes on without the file.
var ErrIgnored = errors.New("git ignores it")

// IgnoredError says that git ignores a path of the states, and what to do about it.
func IgnoredError(name string) error {
	return fmt.Errorf("salt://%s is left out of the tree, as %w; track it with `git add -f`, or keep a secret in the pillar", name, ErrIgnored)
}

// Ignored returns the sorted paths that are left out of files because git ignores them. They must not be changed.
// One that ends in a slash stands for all that lies below it.
func Ignored(files Files) []string {
	if set, ok := files.(interface{ Ignored() []string }); ok {
		return set.Ignored()
	}
	return nil
}

// WithIgnored returns files that know which of the paths that they lack are ignored, as Ignored lists them.
func WithIgnored(files Files, ignored []string) Files {
	if len(ignored) == 0 {
		return files
	}
	return ignoring{files, newIgnoreList(ignored)}
}

type ignoreList []string

func newIgnoreList(paths []string) ignoreList {
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

func (l ignoreList) has(entry string) bool {
	_, found := slices.BinarySearch(l, entry)
	return found
}

// covers reports whether a clean path is an ignored file, or lies in an ignored folder.
func (l ignoreList) covers(name string) bool {
	for end := 0; len(l) > 0 && end < len(name); end++ {
		if name[end] == '/' && l.has(name[:end+1]) {
			return true
		}
	}
	return l.has(name)
}

// reaches reports whether anything below dir is ignored.
func (l ignoreList) reaches(dir string) bool {
	at, _ := slices.BinarySearch(l, dir+"/")
	return at < len(l) && strings.HasPrefix(l[at], dir+"/") || l.covers(dir+"/")
}

type ignoring struct {
	files   Files
	ignored ignoreList
}

func (i ignoring) Ignored() []string { return i.ignored }

func (i ignoring) File(name string) (File, error) {
	file, err := i.files.File(name)
	if name = path.Clean(name); errors.Is(err, fs.ErrNotExist) && visible(name) && i.ignored.covers(name) {
		return File{}, IgnoredError(name)
	}
	return file, err
}

// Under refuses a folder of which git has nothing but what keeps it in a checkout.
func (i ignoring) Under(dir string) ([]File, error) {
	files, err := i.files.Under(dir)
	isContent := func(file File) bool {
		return !slices.Contains([]string{".gitignore", ".gitkeep", ".keep"}, path.Base(file.Path))
	}
	if dir = path.Clean(dir); err == nil && dir != "." && !slices.ContainsFunc(files, isContent) && i.ignored.reaches(dir) {
		return nil, IgnoredError(dir)
	}
	return files, err
}
