package compare

import (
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
	Triggers []string `json:"triggers"`           // IDs of the states that would react, at any remove
	Files    []string `json:"files"`              // the files and links that it changes on a node which is at BASE
	Moved    bool     `json:"moved"`              // in the run order
	Workflow string   `json:"workflow,omitempty"` // set for one of its steps, which has no profiles
}

// Problem is an error or a warning, which is the same on all its profiles.
type Problem struct {
	diag.Problem
	Side     Side     `json:"side"`
	Profiles []string `json:"profiles"`
	Workflow string   `json:"workflow,omitempty"` // in place of profiles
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
