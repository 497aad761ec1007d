package workflow

import (
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
)

// requisiteNames are in the order in which Salt runs those that have not run yet.
var requisiteNames = []string{"require", "require_any", "watch", "watch_any", "onfail", "onfail_any", "onfail_all", "onchanges", "onchanges_any"}

func isRequisite(argument string) bool { return slices.Contains(requisiteNames, argument) }

// field returns where a requisite is kept. Only a test state reacts, so watch is require.
func (r *Requisites) field(name string) *[]int {
	switch name {
	case "require", "watch":
		return &r.Require
	case "require_any", "watch_any":
		return &r.RequireAny
	case "onfail", "onfail_any":
		return &r.OnFail
	case "onfail_all":
		return &r.OnFailAll
	case "onchanges":
		return &r.OnChanges
	}
	return &r.OnChangesAny
}

// NamedRequisite is one kind of a step's requisites.
type NamedRequisite struct {
	Name  string
	Steps []int
}

// Named returns the kinds of requisite that name a step.
func (r *Requisites) Named() (all []NamedRequisite) {
	for _, name := range []string{"require", "require_any", "onchanges", "onchanges_any", "onfail", "onfail_all"} {
		if steps := *r.field(name); len(steps) > 0 {
			all = append(all, NamedRequisite{name, steps})
		}
	}
	return all
}

// reference is one entry of a requisite: the module "id" is any module, and "sls" names a file.
type reference struct{ module, pattern string }

func references(written value.Value) (all []reference) {
	for _, entry := range arguments.OneOrMany(written) {
		dict, ok := entry.(*value.Dict)
		if !ok {
			all = append(all, reference{"id", value.Str(entry)})
		}
		for module, pattern := range dict.All() {
			if pattern != nil { // Salt passes over an entry that a template left empty
				name, _, _ := strings.Cut(value.Str(module), ".")
				all = append(all, reference{name, value.Str(pattern)})
			}
		}
	}
	return all
}

// linker resolves requisites, and puts the steps in the order in which they run.
type linker struct {
	*compiler
	chunks []*sls.Chunk
	found  map[reference][]int
	needs  [][]int // for each step, all that it names, as they are written
	total  int

	order, path []int
	position    map[int]int // of each step in order
}

func (c *compiler) link(chunks []*sls.Chunk, steps []Step) []Step {
	l := &linker{compiler: c, chunks: chunks, found: map[reference][]int{}, needs: make([][]int, len(steps)), position: map[int]int{}}
	for i := range steps {
		if !l.resolve(i, &steps[i]) {
			return nil
		}
	}
	for i := range steps {
		if !l.visit(i) {
			return nil
		}
	}
	ordered := make([]Step, len(steps))
	for at, i := range l.order {
		ordered[at] = steps[i]
		for n, watched := range ordered[at].Watch {
			ordered[at].Watch[n] = l.position[watched]
		}
		for _, requisite := range ordered[at].Requisites.Named() {
			for n, named := range requisite.Steps {
				requisite.Steps[n] = l.position[named]
			}
			slices.Sort(requisite.Steps)
			*ordered[at].Requisites.field(requisite.Name) = slices.Compact(requisite.Steps)
		}
	}
	return ordered
}

// resolve fills in the requisites of a step. It reports whether the workflow is within its limit.
func (l *linker) resolve(i int, step *Step) bool {
	chunk, requisites := l.chunks[i], &step.Requisites
	reacts := step.Outcome != nil && definitions[step.Function].reacts
	for _, name := range requisiteNames {
		refs, field := references(chunk.Args.Get(name)), requisites.field(name)
		switch {
		case len(refs) == 0:
		case len(*field) > 0 && name != "watch": // each of the two lists would have to hold by itself
			l.report(chunk, arguments.Unsupported(name, "a step cannot have two requisites of this meaning; put a test.nop between them"))
		}
		for _, ref := range refs {
			found := l.find(ref)
			if len(found) == 0 {
				l.problems = append(l.problems, diag.At(chunk.PosOf(name), "%s: no step matches %s: %s", name, ref.module, ref.pattern).Of(diag.MissingRequisite, ref.pattern))
			}
			*field, l.needs[i] = append(*field, found...), append(l.needs[i], found...)
			if reacts && strings.HasPrefix(name, "watch") {
				step.Watch = append(step.Watch, found...)
			}
			l.total += max(len(found), 1)
			if l.total > maxRequisites {
				l.problems = append(l.problems, diag.At(chunk.PosOf(name), "past the limit of %d requisites in a workflow", maxRequisites).Of(diag.PastLimit, ""))
				return false
			}
		}
	}
	return true
}

func (l *linker) find(ref reference) []int {
	found, known := l.found[ref]
	if known {
		return found
	}
	matches := func(text string) bool {
		return text == ref.pattern || fnmatch.MatchWhile(l.meter.Check, ref.pattern, text)
	}
	for i, chunk := range l.chunks {
		inFile := ref.module == "sls" && (matches(chunk.SLS) || slices.Contains(chunk.IncludedFrom, ref.pattern))
		if inFile || (ref.module == "id" || ref.module == chunk.Module) && (matches(chunk.ID) || matches(chunk.Name)) {
			found = append(found, i)
		}
	}
	l.found[ref] = found
	return found
}

// visit places a step after those that it names. It reports false for a cycle.
func (l *linker) visit(i int) bool {
	if _, placed := l.position[i]; placed {
		return true
	}
	if at := slices.Index(l.path, i); at >= 0 {
		var ids []string
		for _, step := range append(l.path[at:], i) {
			ids = append(ids, l.chunks[step].ID)
		}
		l.problems = append(l.problems, diag.At(l.chunks[i].Pos, "recursive requisite: %s", strings.Join(ids, " -> ")).Of(diag.Cycle, ""))
		return false
	}
	l.path = append(l.path, i)
	for _, needed := range l.needs[i] {
		if !l.visit(needed) {
			return false
		}
	}
	l.path = l.path[:len(l.path)-1]
	l.position[i], l.order = len(l.order), append(l.order, i)
	return true
}
