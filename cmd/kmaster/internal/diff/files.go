package diff

import (
	"path/filepath"
	"slices"
	"sync"

	"kmaster/internal/salt/tree"
)

// alike returns the tree with nothing that tells where it was read from: a template can print a file's origin,
// and `mode: keep` copies its mode.
func alike(t *tree.Tree, dir string, gitModes bool) *tree.Tree {
	even := func(file tree.File) tree.File {
		if absolute, err := filepath.Abs(file.Origin); err == nil {
			if relative, err := filepath.Rel(dir, absolute); err == nil {
				file.Origin = relative
			}
		}
		if gitModes && file.Mode&0o100 != 0 {
			file.Mode = 0o755
		} else if gitModes {
			file.Mode = 0o644
		}
		return file
	}
	evened := &tree.Tree{States: &evenFiles{files: t.States, even: even}, Pillar: &evenFiles{files: t.Pillar, even: even}}
	if t.PillarData != nil {
		evened.PillarData = new(even(*t.PillarData))
	}
	if t.TopYAML != nil {
		evened.TopYAML = new(even(*t.TopYAML))
	}
	return evened
}

// evenFiles applies even to a set of files. It asks the disk once, however many nodes ask it.
type evenFiles struct {
	files        tree.Files
	even         func(tree.File) tree.File
	byPath, dirs sync.Map
}

func (e *evenFiles) File(path string) (tree.File, error) {
	return once(&e.byPath, path, func() (tree.File, error) {
		file, err := e.files.File(path)
		if err != nil {
			return file, err
		}
		return e.even(file), nil
	})
}

func (e *evenFiles) Under(dir string) ([]tree.File, error) {
	files, err := once(&e.dirs, dir, func() ([]tree.File, error) {
		files, err := e.files.Under(dir)
		for i := range files {
			files[i] = e.even(files[i])
		}
		return files, err
	})
	return slices.Clone(files), err
}

// Ignored lets tree.Ignored see through it.
func (e *evenFiles) Ignored() []string { return tree.Ignored(e.files) }

// Outline lets tree.OutlineOf see through it.
func (e *evenFiles) Outline(dir string) (tree.Outline, error) { return tree.OutlineOf(e.files, dir) }

func once[T any](known *sync.Map, key string, compute func() (T, error)) (T, error) {
	kept, found := known.Load(key)
	if !found {
		kept, _ = known.LoadOrStore(key, sync.OnceValues(compute))
	}
	return kept.(func() (T, error))()
}
