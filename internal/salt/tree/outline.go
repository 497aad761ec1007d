package tree

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Outline is what a list of files does not tell of a tree.
type Outline struct {
	Links        map[string]string // their targets, by path; the list has what they lead to
	EmptyFolders []string
}

// OutlineOf returns the outline at and below dir; "" is the root.
func OutlineOf(files Files, dir string) (Outline, error) {
	if set, ok := files.(interface {
		Outline(dir string) (Outline, error)
	}); ok {
		return set.Outline(dir)
	}
	return Outline{}, nil
}

// WithOutline returns files that have this outline.
func WithOutline(files Files, outline Outline) Files { return outlined{files, outline} }

type outlined struct {
	Files
	whole Outline
}

func (o outlined) Outline(dir string) (Outline, error) {
	dir = path.Clean(dir)
	outside := func(name string) bool { return dir != "." && !strings.HasPrefix(name, dir+"/") }
	part := Outline{Links: maps.Clone(o.whole.Links), EmptyFolders: slices.Clone(o.whole.EmptyFolders)}
	maps.DeleteFunc(part.Links, func(name, _ string) bool { return outside(name) })
	part.EmptyFolders = slices.DeleteFunc(part.EmptyFolders, func(name string) bool { return outside(name + "/") })
	return part, nil
}

func (f *folder) Outline(dir string) (Outline, error) {
	w := walker{folder: f, outline: &Outline{Links: map[string]string{}}}
	err := w.visit(path.Clean(dir))
	return *w.outline, err
}

// noteLink adds an entry of the folder dir to the outline, if it is a link that belongs to the tree.
func (w *walker) noteLink(name, dir string, child fs.DirEntry) (err error) {
	if w.outline == nil || child.Type() != fs.ModeSymlink || !visible(name) || w.ignored.covers(name) || w.ignored.has(name+"/") {
		return nil
	}
	w.outline.Links[name], err = os.Readlink(filepath.Join(dir, child.Name()))
	return err
}

func (o overlay) Outline(dir string) (Outline, error) {
	all := Outline{Links: map[string]string{}}
	for i, layer := range o {
		outline, err := OutlineOf(layer, dir)
		if err != nil {
			return Outline{}, err
		}
		all.EmptyFolders = append(all.EmptyFolders, outline.EmptyFolders...)
		for name, target := range outline.Links {
			_, missing := o[:i].File(name)
			below, _ := o[:i].Under(name) // their own outlines have reported any fault
			if missing != nil && len(below) == 0 && all.Links[name] == "" {
				all.Links[name] = target
			}
		}
	}
	slices.Sort(all.EmptyFolders)
	all.EmptyFolders = slices.Compact(all.EmptyFolders)
	return all, nil
}

func (i ignoring) Outline(dir string) (Outline, error) { return OutlineOf(i.files, dir) }
func (m mapped) Outline(dir string) (Outline, error)   { return OutlineOf(m.files, dir) }
