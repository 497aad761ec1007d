package compare

import (
	"slices"
	"strings"

	"kmaster/internal/base/diag"
)

// merger builds a report in which equal entries appear once.
type merger struct {
	Report
	changeAt           map[changeKey]int
	errorAt, warningAt map[problemKey]int
}

type changeKey struct {
	id, function, name, diff, triggers, files string
	kind                                      Kind
}

type problemKey struct {
	problem diag.Problem
	side    Side
}

// Merge makes one report of the subjects' outcomes.
func Merge(subjects []Subject, outcomes []*Outcome) Report {
	m := &merger{
		Report:   Report{Profiles: []string{}, Changes: []Change{}, Errors: []Problem{}, Warnings: []Problem{}},
		changeAt: map[changeKey]int{}, errorAt: map[problemKey]int{}, warningAt: map[problemKey]int{},
	}
	for i, subject := range subjects {
		m.add(subject.Name, outcomes[i])
	}
	return m.Report
}

func (m *merger) add(name string, result *Outcome) {
	m.Profiles = append(m.Profiles, name)
	for _, c := range result.Changes {
		triggers := slices.Sorted(slices.Values(c.Triggers))
		key := changeKey{c.ID, c.Function, c.Name, c.Diff, strings.Join(triggers, "\x00"), strings.Join(c.Files, "\x00"), c.Kind}
		addName(&intern(&m.Changes, m.changeAt, key, c).Profiles, name)
	}
	for _, p := range result.Errors {
		addName(&intern(&m.Errors, m.errorAt, problemKey{p.Problem, p.Side}, p).Profiles, name)
	}
	for _, p := range result.Warnings {
		addName(&intern(&m.Warnings, m.warningAt, problemKey{p.Problem, p.Side}, p).Profiles, name)
	}
}

// intern returns the item of the list that has the key, which is item if there was none.
func intern[K comparable, T any](list *[]T, index map[K]int, key K, item T) *T {
	at, known := index[key]
	if !known {
		at = len(*list)
		index[key], *list = at, append(*list, item)
	}
	return &(*list)[at]
}

func addName(names *[]string, name string) {
	if n := len(*names); n == 0 || (*names)[n-1] != name {
		*names = append(*names, name)
	}
}
