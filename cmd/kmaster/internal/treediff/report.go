// Package treediff compares what two versions of a tree would do to the same profiles or nodes.
package treediff

import (
	"slices"
	"strings"

	"kmaster/internal/base/diag"
)

// Kind is how a state differs.
type Kind string

// The kinds of changes.
const (
	Added    Kind = "added"
	Removed  Kind = "removed"
	Modified Kind = "modified"
)

// Side names one of the two versions.
type Side string

// The sides.
const (
	Base Side = "BASE"
	Head Side = "HEAD"
)

// Report is the outcome of a comparison. Its JSON form is a contract with users' scripts.
type Report struct {
	Profiles []string  `json:"profiles"` // all that were given
	Changes  []Change  `json:"changes"`
	Errors   []Problem `json:"errors"`
	Warnings []Problem `json:"warnings"`
}

// Change is one state's difference, which is the same on all its profiles.
type Change struct {
	Profiles []string `json:"profiles"`
	ID       string   `json:"id"`
	Function string   `json:"function"`
	Name     string   `json:"name"`
	Kind     Kind     `json:"change"`
	Diff     string   `json:"diff"`
	Triggers []string `json:"triggers"` // IDs of the states that would react, at any remove
	Files    []string `json:"files"`    // the files and links that it changes on a node which is at BASE
	Moved    bool     `json:"moved"`    // in the run order
}

// Problem is an error or a warning, which is the same on all its profiles.
type Problem struct {
	diag.Problem
	Side     Side     `json:"side"`
	Profiles []string `json:"profiles"`
}

// Outcome is the report of one subject, without its name. Subjects may share one, so it must not be changed.
type Outcome struct {
	Compared         bool // both sides compile
	Incomplete       bool // a state fails on both, so what it would write is not known
	Changes          []Change
	Errors, Warnings []Problem
}

func failure(side Side, err error) *Outcome {
	result := &Outcome{}
	for _, problem := range diag.From(err) {
		result.Errors = append(result.Errors, Problem{Problem: problem, Side: side})
	}
	return result
}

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
