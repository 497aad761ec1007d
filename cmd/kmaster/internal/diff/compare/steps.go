package compare

import (
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
)

// Step is a step of a workflow, with no secret in it.
type Step struct {
	Key                string // with Function, it pairs the two sides
	ID, Function, Name string
	Arguments          *value.Dict
}

func (s Step) sameAs(other Step) bool { return s.Key == other.Key && s.Function == other.Function }

// Steps compares the steps of a workflow, which are in their order.
func Steps(workflow string, base, head []Step) (changes []Change) {
	add := func(step Step, kind Kind, diff string, moved bool) {
		changes = append(changes, Change{
			Workflow: workflow, ID: step.ID, Function: step.Function, Name: step.Name, Kind: kind, Diff: diff, Moved: moved,
			Profiles: []string{}, Triggers: []string{}, Files: []string{},
		})
	}
	latest := -1 // in base, of the steps so far
	for at, step := range head {
		was := slices.IndexFunc(base, step.sameAs)
		if was < 0 {
			add(step, Added, stepDiff(nil, step.Arguments)+fmt.Sprintf("@@ order @@\n+step %d of %d\n", at+1, len(head)), false)
			continue
		}
		diff, moved := stepDiff(base[was].Arguments, step.Arguments), was < latest
		if moved {
			diff += fmt.Sprintf("@@ order @@\n-before %s\n+after %[1]s\n", oneLine(base[latest].Key))
		}
		latest = max(latest, was)
		if diff != "" {
			add(step, Modified, diff, moved)
		}
	}
	for _, step := range base {
		if !slices.ContainsFunc(head, step.sameAs) {
			add(step, Removed, stepDiff(step.Arguments, nil), false)
		}
	}
	return changes
}

func stepDiff(base, head *value.Dict) string {
	all := base.Copy()
	all.Update(head)
	var lines strings.Builder
	for _, name := range all.Keys() {
		var texts [2]strings.Builder
		for i, arguments := range []*value.Dict{base, head} {
			if v, given := arguments.Lookup(name); given {
				writeValue(&texts[i], "", oneLine(value.Str(name))+":", v)
			}
		}
		lines.WriteString(lineDiff(texts[0].String(), texts[1].String()))
	}
	if lines.Len() == 0 {
		return ""
	}
	return "@@ arguments @@\n" + lines.String()
}
