package drift

import (
	"crypto/sha256"
	"maps"
	"path"
	"slices"
	"strings"
	"unique"

	"kmaster/internal/salt/sls"
	"kmaster/minion/engine"
)

// key names a state from one compilation to the next.
type key string

func keyOf(chunk *sls.Chunk) key {
	chunk = chunk.AsWritten() // a slot may have replaced its name
	sum := sha256.Sum256([]byte(chunk.ID + "\x00" + chunk.FunctionName() + "\x00" + chunk.Name))
	return key(sum[:12])
}

// index is what each state depends on. It is all that an idle monitor holds of the tree.
type index map[key][]cue

// hidden returns the folders in which nothing is watched: the kernel's send no events, and the minion's own is busy.
func (m *Monitor) hidden() []string {
	if m.Root != "" {
		return nil
	}
	return []string{"/proc", "/sys", "/dev", m.DataDir}
}

func isWithin(name, folder string) bool {
	return folder == "/" || strings.HasPrefix(name, folder) && (len(name) == len(folder) || name[len(folder)] == '/')
}

func (x index) add(states []engine.Dependencies, hidden []string) {
	for _, state := range states {
		x.note(state, hidden)
	}
}

func (x index) note(footprint engine.Dependencies, hidden []string) {
	if !footprint.DescribesNode {
		return
	}
	var cues []cue
	add := func(kind cueKind, names []string) {
		for _, name := range names {
			if !slices.ContainsFunc(hidden, func(folder string) bool { return isWithin(name, folder) }) {
				cues = append(cues, cue{kind, unique.Make(name).Value()})
			}
		}
	}
	add(ofPath, footprint.Paths)
	add(ofListing, footprint.Listed)
	add(ofUnit, footprint.Units)
	x[keyOf(footprint.Chunk)] = cues
}

// cueSet is the cues of one check.
type cueSet map[cue]bool

func setOf(raised []cue) cueSet {
	set := make(cueSet, len(raised))
	for _, one := range raised {
		set[one] = true
	}
	return set
}

// hasFolderOf reports whether the set has a subtree that is a path or holds it.
func (s cueSet) hasFolderOf(name string) bool {
	for name != "/" && !s[cue{ofSubtree, name}] {
		name = path.Dir(name)
	}
	return s[cue{ofSubtree, name}]
}

// affected returns the states that depend on any of the cues.
func (x index) affected(raised []cue) map[key]bool {
	found, named := map[key]bool{}, setOf(raised)
	subtrees := false
	for _, one := range raised {
		subtrees = subtrees || one.kind == ofSubtree
		if one.kind == ofState {
			found[key(one.name)] = true
		}
	}
	hit := func(one cue) bool { return named[one] || subtrees && one.kind != ofUnit && named.hasFolderOf(one.name) }
	for state, cues := range x {
		if slices.ContainsFunc(cues, hit) {
			found[state] = true
		}
	}
	return found
}

// interests returns every cue of the index, and one for each folder on the way to its paths.
func (x index) interests() map[cue]bool {
	all := map[cue]bool{}
	for _, cues := range x {
		for _, one := range cues {
			all[one] = true
			if one.kind == ofUnit {
				continue
			}
			folder := one.name
			if one.kind == ofPath {
				folder = path.Dir(folder)
			}
			for ; !all[cue{ofSubtree, folder}]; folder = path.Dir(folder) {
				all[cue{ofSubtree, folder}] = true
			}
		}
	}
	return all
}

// adopt watches what some states, or all, have just been seen to depend on. Whatever was not watched while they
// looked may have changed since, and is checked once more.
func (m *Monitor) adopt(seen index, all bool) {
	if !all {
		merged := index{}
		maps.Copy(merged, m.index)
		maps.Copy(merged, seen)
		seen = merged
	}
	if m.index == nil || !maps.EqualFunc(m.index, seen, slices.Equal) {
		interests := seen.interests()
		before := m.cues.listenFor(interests)
		for one := range interests {
			if !before[one] && one.kind != ofSubtree {
				m.cues.raise(one)
			}
		}
		m.index = seen
		m.units.follow(interests)
	}
	m.cues.raise(m.files.follow(m.cues.interests())...)
}
