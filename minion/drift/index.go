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
type index map[key][]trigger

// unwatched returns the folders in which nothing is watched: the kernel's send no events, and the minion's own is busy.
func (m *Monitor) unwatched() []string {
	if m.Root != "" {
		return nil
	}
	return []string{"/proc", "/sys", "/dev", m.DataDir}
}

func isWithin(name, folder string) bool {
	return folder == "/" || strings.HasPrefix(name, folder) && (len(name) == len(folder) || name[len(folder)] == '/')
}

func (x index) add(states []engine.Dependencies, unwatched []string) {
	for _, state := range states {
		x.addOne(state, unwatched)
	}
}

func (x index) addOne(state engine.Dependencies, unwatched []string) {
	if !state.DescribesNode {
		return
	}
	var triggers []trigger
	add := func(kind triggerKind, names []string) {
		for _, name := range names {
			if !slices.ContainsFunc(unwatched, func(folder string) bool { return isWithin(name, folder) }) {
				triggers = append(triggers, trigger{kind, unique.Make(name).Value()})
			}
		}
	}
	add(ofPath, state.Paths)
	add(ofListing, state.Listed)
	add(ofUnit, state.Units)
	x[keyOf(state.Chunk)] = triggers
}

// triggerSet is the triggers of one check.
type triggerSet map[trigger]bool

func setOf(raised []trigger) triggerSet {
	set := make(triggerSet, len(raised))
	for _, one := range raised {
		set[one] = true
	}
	return set
}

// hasFolderOf reports whether the set has a subtree that is a path or holds it.
func (s triggerSet) hasFolderOf(name string) bool {
	for name != "/" && !s[trigger{ofSubtree, name}] {
		name = path.Dir(name)
	}
	return s[trigger{ofSubtree, name}]
}

// affected returns the states that depend on any of the triggers.
func (x index) affected(raised []trigger) map[key]bool {
	found, named := map[key]bool{}, setOf(raised)
	subtrees := false
	for _, one := range raised {
		subtrees = subtrees || one.kind == ofSubtree
		if one.kind == ofState {
			found[key(one.name)] = true
		}
	}
	hit := func(one trigger) bool {
		return named[one] || subtrees && one.kind != ofUnit && named.hasFolderOf(one.name)
	}
	for state, triggers := range x {
		if slices.ContainsFunc(triggers, hit) {
			found[state] = true
		}
	}
	return found
}

// watched returns every trigger of the index, and one for each folder on the way to its paths.
func (x index) watched() map[trigger]bool {
	all := map[trigger]bool{}
	for _, triggers := range x {
		for _, one := range triggers {
			all[one] = true
			if one.kind == ofUnit {
				continue
			}
			folder := one.name
			if one.kind == ofPath {
				folder = path.Dir(folder)
			}
			for ; !all[trigger{ofSubtree, folder}]; folder = path.Dir(folder) {
				all[trigger{ofSubtree, folder}] = true
			}
		}
	}
	return all
}

// watch watches what some states, or all, have just been seen to depend on. Whatever was not watched while they
// looked may have changed since, and is checked once more.
func (m *Monitor) watch(seen index, all bool) {
	if !all {
		merged := index{}
		maps.Copy(merged, m.index)
		maps.Copy(merged, seen)
		seen = merged
	}
	if m.index == nil || !maps.EqualFunc(m.index, seen, slices.Equal) {
		watched := seen.watched()
		before := m.triggers.setWatched(watched)
		for one := range watched {
			if !before[one] && one.kind != ofSubtree {
				m.triggers.raise(one)
			}
		}
		m.index = seen
		m.units.follow(watched)
	}
	m.triggers.raise(m.files.follow(m.triggers.watched())...)
}
