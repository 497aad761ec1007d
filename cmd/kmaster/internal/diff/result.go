package diff

import (
	"fmt"
	"slices"
	"strings"

	"kmaster/cmd/kmaster/internal/diff/compare"
	"kmaster/internal/ui/console"
)

// result is a report with what it is about.
type result struct {
	Base  string   `json:"base"`
	Head  string   `json:"head"`
	Notes []string `json:"notes"`
	compare.Report
	NotCompared []notCompared `json:"not_compared"`

	noun     string // what the report's profiles are
	noMatrix bool   // there is neither a matrix nor an inventory
}

func (r *result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

var kinds = []compare.Kind{compare.Added, compare.Modified, compare.Removed}

// describeProfiles names some of the report's profiles, in few words.
func (r *result) describeProfiles(names []string) string {
	const listed = 8
	switch {
	case len(names) == len(r.Profiles) && len(names) > 1:
		return "all " + console.Count(len(names), r.noun)
	case len(names) > listed:
		return fmt.Sprintf("%s: %s, ...", console.Count(len(names), r.noun), strings.Join(names[:listed], ", "))
	}
	return strings.Join(names, ", ")
}

// where says what a change or a problem is on: some profiles, or else a workflow.
func (r *result) where(profiles []string, workflow string) string {
	if workflow != "" {
		return "the workflow " + workflow
	}
	return r.describeProfiles(profiles)
}

func (r *result) count(kind compare.Kind) (n int) {
	for _, change := range r.Changes {
		if change.Kind == kind {
			n++
		}
	}
	return n
}

// summary is the report in a sentence or two. It says "No changes" only if everything was compared.
func (r *result) summary() string {
	changed, workflows := map[string]bool{}, map[string]bool{}
	for _, change := range r.Changes {
		if change.Workflow != "" {
			workflows[change.Workflow] = true
		}
		for _, name := range change.Profiles {
			changed[name] = true
		}
	}
	var counts []string
	for _, kind := range kinds {
		if n := r.count(kind); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, kind))
		}
	}
	total := console.Count(len(r.Profiles), r.noun)
	var sentences []string
	switch {
	case len(workflows) > 0:
		sentences = append(sentences, fmt.Sprintf("%s, on %d of %s and in %s.", strings.Join(counts, ", "), len(changed), total, console.Count(len(workflows), "workflow")))
	case len(counts) > 0:
		sentences = append(sentences, fmt.Sprintf("%s, on %d of %s.", strings.Join(counts, ", "), len(changed), total))
	case len(r.Errors)+len(r.NotCompared) == 0:
		sentences = append(sentences, "No changes on "+total+".")
	}
	if len(r.NotCompared) > 0 {
		sentences = append(sentences, console.Count(len(r.NotCompared), "change")+" to the tree could not be compared on "+total+".")
	}
	for _, side := range []compare.Side{compare.Head, compare.Base} {
		if failing := r.failing(side); len(failing) > 0 {
			sentences = append(sentences, fmt.Sprintf("%s has errors on %d of %s, so the comparison is incomplete.", side, len(failing), total))
		}
	}
	if slices.ContainsFunc(r.Errors, func(p compare.Problem) bool { return p.Workflow != "" }) {
		sentences = append(sentences, "HEAD has errors in a workflow, so its steps were not compared.")
	}
	if len(r.Warnings) > 0 {
		sentences = append(sentences, "See "+console.Count(len(r.Warnings), "warning")+".")
	}
	return strings.Join(sentences, " ")
}

func (r *result) failing(side compare.Side) map[string]bool {
	names := map[string]bool{}
	for _, problem := range r.Errors {
		for _, name := range problem.Profiles {
			if problem.Side == side {
				names[name] = true
			}
		}
	}
	return names
}

func (r *result) describe(p compare.Problem) string {
	return fmt.Sprintf("%s (at %s, on %s)", p.Error(), p.Side, r.where(p.Profiles, p.Workflow))
}

// subtitle is what follows a state's ID.
func subtitle(change compare.Change) string {
	if change.Name == change.ID {
		return change.Function
	}
	name, rest, _ := strings.Cut(strings.TrimSpace(change.Name), "\n")
	if rest != "" {
		name += " ..."
	}
	return change.Function + " " + name
}
