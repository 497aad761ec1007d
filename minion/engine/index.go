package engine

import (
	"maps"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
)

// reference is one entry of a requisite: module "id" is any module, and "sls" names a file.
type reference struct{ module, pattern string }

// index finds the tasks that a reference names, in run order.
type index struct {
	all    []*task
	byName lookup // by ID and by name
	bySLS  lookup // by their own SLS and those that included it
	found  map[reference]*selection
}

// lookup holds the positions of tasks under their keys.
type lookup struct {
	positions map[string][]int
	sorted    []string // the keys, once a glob has needed them
}

func (l *lookup) add(key string, position int) { l.positions[key] = append(l.positions[key], position) }

// candidates returns, in order, the positions under every key that starts as the pattern does.
func (l *lookup) candidates(pattern string) []int {
	found := slices.Clone(l.positions[pattern])
	if wildcard := strings.IndexAny(pattern, "*?["); wildcard >= 0 {
		if l.sorted == nil {
			l.sorted = slices.Sorted(maps.Keys(l.positions))
		}
		at, _ := slices.BinarySearch(l.sorted, pattern[:wildcard])
		for ; at < len(l.sorted) && strings.HasPrefix(l.sorted[at], pattern[:wildcard]); at++ {
			if fnmatch.Match(pattern, l.sorted[at]) {
				found = append(found, l.positions[l.sorted[at]]...)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func newIndex(tasks []*task) *index {
	x := &index{all: tasks, found: map[reference]*selection{}}
	x.byName.positions, x.bySLS.positions = make(map[string][]int, 2*len(tasks)), map[string][]int{}
	for i, t := range tasks {
		x.byName.add(t.Chunk.ID, i)
		if t.Chunk.Name != t.Chunk.ID {
			x.byName.add(t.Chunk.Name, i)
		}
		x.bySLS.add(t.Chunk.SLS, i)
		for _, includer := range t.Chunk.IncludedFrom {
			x.bySLS.add(includer, i)
		}
	}
	return x
}

func (x *index) resolve(written value.Value) (selections, error) {
	var targets selections
	var missing, patterns []string
	for _, entry := range arguments.OneOrMany(written) {
		for _, ref := range references(entry) {
			if found := x.find(ref); len(found.tasks) > 0 {
				targets = append(targets, found)
			} else {
				missing, patterns = append(missing, ref.module+": "+ref.pattern), append(patterns, ref.pattern)
			}
		}
	}
	if len(missing) > 0 {
		return targets, diag.Errorf(diag.MissingRequisite, strings.Join(patterns, "\n"), "no state matches %s", strings.Join(missing, ", "))
	}
	return targets, nil
}

func references(entry value.Value) []reference {
	dict, ok := entry.(*value.Dict)
	if !ok {
		return []reference{{"id", value.Str(entry)}}
	}
	var refs []reference
	for module, pattern := range dict.All() {
		if pattern != nil { // Salt passes over an entry that a template left empty
			name, _, _ := strings.Cut(value.Str(module), ".")
			refs = append(refs, reference{name, value.Str(pattern)})
		}
	}
	return refs
}

func (x *index) find(ref reference) *selection {
	if found, cached := x.found[ref]; cached {
		return found
	}
	keys, found := &x.byName, &selection{ref: ref}
	if ref.module == "sls" {
		keys = &x.bySLS
	}
	for _, position := range keys.candidates(ref.pattern) {
		if t := x.all[position]; ref.matches(t.Chunk) {
			found.tasks = append(found.tasks, t)
		}
	}
	x.found[ref] = found
	return found
}

func (ref reference) matches(chunk *sls.Chunk) bool {
	if ref.module == "sls" {
		return fnmatch.Match(ref.pattern, chunk.SLS) || slices.Contains(chunk.IncludedFrom, ref.pattern)
	}
	return (ref.module == "id" || ref.module == chunk.Module) &&
		(fnmatch.Match(ref.pattern, chunk.ID) || fnmatch.Match(ref.pattern, chunk.Name))
}
