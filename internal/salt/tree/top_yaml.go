package tree

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// findTopYAML looks in the tree's folder, which may be nil, and in the root that has Salt's top file or else the first.
// The other roots are formulas, whose settings are not this tree's.
func findTopYAML(home *folder, roots []*folder) (*File, error) {
	at := slices.IndexFunc(roots, hasSaltTop)
	main := roots[max(at, 0)]
	if name := filepath.Base(main.dir); at >= 0 && (name == "salt" || name == "states") && (home == nil || !has(home, TopYAMLName)) {
		home, _ = openFolder("--states", filepath.Join(main.dir, "..")) // as in --states /srv/salt; it need not be readable
	}
	places := []Files{main.withIgnored()}
	if home != nil {
		places = []Files{home, places[0]}
	}
	var found *File
	for _, place := range places {
		file, err := place.File(TopYAMLName)
		switch {
		case isMissing(err):
		case err != nil:
			return nil, err
		case found == nil:
			found = &file
		case !sameFile(found.Origin, file.Origin):
			return nil, fmt.Errorf("the tree has settings in both %s and %s; keep one", found.Origin, file.Origin)
		}
	}
	return found, nil
}

func (f *folder) withIgnored() Files { return ignoring{f, f.ignored} }

func hasSaltTop(root *folder) bool { return has(root, TopName) }

func has(place *folder, name string) bool {
	_, err := place.withIgnored().File(name)
	return !isMissing(err)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
