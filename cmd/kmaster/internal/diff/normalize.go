package diff

import (
	"path/filepath"
	"slices"
	"sync"

	"kmaster/internal/salt/tree"
)

// normalizedTree returns the tree without anything that depends on where it was read from: a template can print a file's origin,
// and `mode: keep` copies its mode.
func normalizedTree(t *tree.Tree, dir string, gitModes bool) *tree.Tree {
	normalize := func(file tree.File) tree.File {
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
	normalized := &tree.Tree{States: &normalizedFiles{files: t.States, normalize: normalize}, Pillar: &normalizedFiles{files: t.Pillar, normalize: normalize}}
	if t.PillarData != nil {
		normalized.PillarData = new(normalize(*t.PillarData))
	}
	if t.TopYAML != nil {
		normalized.TopYAML = new(normalize(*t.TopYAML))
	}
	return normalized
}

// normalizedFiles applies normalize to a set of files. It asks the disk once, however many nodes ask it.
type normalizedFiles struct {
	files        tree.Files
	normalize    func(tree.File) tree.File
	byPath, dirs sync.Map
}

func (n *normalizedFiles) File(path string) (tree.File, error) {
	return once(&n.byPath, path, func() (tree.File, error) {
		file, err := n.files.File(path)
		if err != nil {
			return file, err
		}
		return n.normalize(file), nil
	})
}

func (n *normalizedFiles) Under(dir string) ([]tree.File, error) {
	files, err := once(&n.dirs, dir, func() ([]tree.File, error) {
		files, err := n.files.Under(dir)
		for i := range files {
			files[i] = n.normalize(files[i])
		}
		return files, err
	})
	return slices.Clone(files), err
}

// Ignored lets tree.Ignored see through it.
func (n *normalizedFiles) Ignored() []string { return tree.Ignored(n.files) }

// Outline lets tree.OutlineOf see through it.
func (n *normalizedFiles) Outline(dir string) (tree.Outline, error) {
	return tree.OutlineOf(n.files, dir)
}

func once[T any](known *sync.Map, key string, compute func() (T, error)) (T, error) {
	kept, found := known.Load(key)
	if !found {
		kept, _ = known.LoadOrStore(key, sync.OnceValues(compute))
	}
	return kept.(func() (T, error))()
}
