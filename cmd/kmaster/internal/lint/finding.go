package lint

import (
	"cmp"
	"fmt"
	"slices"

	"kmaster/internal/base/diag"
)

// Finding is one fault, with every profile that has it. Its file is empty if it is about the command line.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	diag.Pos
	Message  string     `json:"message"`
	Fix      string     `json:"fix"`
	Related  []diag.Pos `json:"related,omitempty"` // the other places that take part
	Profiles []string   `json:"profiles"`          // empty if no profile is involved

	portable    bool
	unsupported string   // the name of what is not supported
	argument    string   // the argument of a state that it is about
	state       diag.Pos // the ID of the state that it is about
}

func (r rule) at(pos diag.Pos, format string, args ...any) Finding {
	return Finding{
		Rule: r.name, Severity: r.severity, Pos: pos, Message: fmt.Sprintf(format, args...), Fix: r.fix,
		Profiles: []string{}, portable: r.portable,
	}
}

// Report is the outcome of a check.
type Report struct {
	Profiles    []string  `json:"profiles"`
	SLSFiles    int       `json:"sls_files"` // of the states and the pillar, that were rendered
	Errors      int       `json:"errors"`
	Warnings    int       `json:"warnings"`
	Notes       int       `json:"notes"`
	Silenced    int       `json:"silenced"`
	Findings    []Finding `json:"findings"` // by file and line
	Unsupported []Lack    `json:"unsupported"`

	mainFile string // stands in where a format needs a file, and a finding has none
}

// Lack is something that the tree uses and we do not have.
type Lack struct {
	Rule   string `json:"rule"`
	Name   string `json:"name"`
	Places int    `json:"places"`
}

// Fails reports whether the check should fail. Strict counts warnings too.
func (r Report) Fails(strict bool) bool { return r.Errors > 0 || strict && r.Warnings > 0 }

// findings holds each finding once.
type findings struct {
	all   []Finding
	index map[findingKey]int
}

type findingKey struct {
	rule, about string
	pos         diag.Pos
}

// add records a finding for a profile, which may be empty. A sighting that is more than a note replaces a note.
func (fs *findings) add(f Finding, profile string) {
	key := findingKey{f.Rule, cmp.Or(f.unsupported, f.Message), f.Pos}
	at, known := fs.index[key]
	switch {
	case !known:
		at, fs.index[key] = len(fs.all), len(fs.all)
		fs.all = append(fs.all, f)
	case fs.all[at].Severity == Note && f.Severity != Note:
		fs.all[at] = f
	case fs.all[at].Severity != f.Severity:
		return
	}
	if kept := &fs.all[at]; profile != "" && !slices.Contains(kept.Profiles, profile) {
		kept.Profiles = append(kept.Profiles, profile)
	}
}

// tally sorts and counts the findings.
func (r *Report) tally() {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Rule, b.Rule))
	})
	counts, places := map[Severity]int{}, map[Lack]int{}
	for _, f := range r.Findings {
		counts[f.Severity]++
		if f.unsupported != "" && f.Severity != Note {
			places[Lack{Rule: f.Rule, Name: f.unsupported}]++
		}
	}
	r.Errors, r.Warnings, r.Notes, r.Unsupported = counts[Error], counts[Warning], counts[Note], []Lack{}
	for lack, n := range places {
		r.Unsupported = append(r.Unsupported, Lack{lack.Rule, lack.Name, n})
	}
	slices.SortFunc(r.Unsupported, func(a, b Lack) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), b.Places-a.Places, cmp.Compare(a.Name, b.Name))
	})
}
