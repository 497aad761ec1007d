package lint

import (
	"cmp"
	"slices"
)

// Report is the outcome of a check.
type Report struct {
	Profiles    []string          `json:"profiles"`
	SLSFiles    int               `json:"sls_files"` // of the states and the pillar, that were rendered
	Errors      int               `json:"errors"`
	Warnings    int               `json:"warnings"`
	Notes       int               `json:"notes"`
	Silenced    int               `json:"silenced"`
	Findings    []Finding         `json:"findings"` // by file and line
	Unsupported []UnsupportedName `json:"unsupported"`

	mainFile string // is named where a format needs a file, and a finding has none
}

// UnsupportedName is something that the tree uses and we do not have.
type UnsupportedName struct {
	Rule   string `json:"rule"`
	Name   string `json:"name"`
	Places int    `json:"places"`
	// NeedsSalt says that Salt on the node provides it.
	NeedsSalt bool `json:"needs_salt,omitempty"`
}

// Fails reports whether the check should fail. Strict counts warnings too.
func (r Report) Fails(strict bool) bool { return r.Errors > 0 || strict && r.Warnings > 0 }

// sortAndCount sorts and counts the findings.
func (r *Report) sortAndCount() {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Rule, b.Rule))
	})
	counts, places := map[Severity]int{}, map[UnsupportedName]int{}
	for _, f := range r.Findings {
		counts[f.Severity]++
		if f.unsupported != "" && f.Severity != Note {
			places[UnsupportedName{Rule: f.Rule, Name: f.unsupported, NeedsSalt: f.NeedsSalt}]++
		}
	}
	r.Errors, r.Warnings, r.Notes, r.Unsupported = counts[Error], counts[Warning], counts[Note], []UnsupportedName{}
	for entry, n := range places {
		r.Unsupported = append(r.Unsupported, UnsupportedName{entry.Rule, entry.Name, n, entry.NeedsSalt})
	}
	slices.SortFunc(r.Unsupported, func(a, b UnsupportedName) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), b.Places-a.Places, cmp.Compare(a.Name, b.Name))
	})
}
