package diff

import (
	"fmt"
	"io"
	"strings"

	"kmaster/cmd/kmaster/internal/treediff"
	"kmaster/internal/ui/console"
)

var kinds = []treediff.Kind{treediff.Added, treediff.Modified, treediff.Removed}

// where names some of the report's profiles, in few words.
func (r *result) where(names []string) string {
	const listed = 8
	switch {
	case len(names) == len(r.Profiles) && len(names) > 1:
		return "all " + console.Count(len(names), r.noun)
	case len(names) > listed:
		return fmt.Sprintf("%s: %s, ...", console.Count(len(names), r.noun), strings.Join(names[:listed], ", "))
	}
	return strings.Join(names, ", ")
}

func (r *result) count(kind treediff.Kind) (n int) {
	for _, change := range r.Changes {
		if change.Kind == kind {
			n++
		}
	}
	return n
}

// summary is the report in a sentence or two. It never calls a comparison that failed or left something out free of changes.
func (r *result) summary() string {
	changed := map[string]bool{}
	for _, change := range r.Changes {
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
	case len(counts) > 0:
		sentences = append(sentences, fmt.Sprintf("%s, on %d of %s.", strings.Join(counts, ", "), len(changed), total))
	case len(r.Errors)+len(r.NotCompared) == 0:
		sentences = append(sentences, "No changes on "+total+".")
	}
	if len(r.NotCompared) > 0 {
		sentences = append(sentences, console.Count(len(r.NotCompared), "change")+" to the tree could not be compared on "+total+".")
	}
	for _, side := range []treediff.Side{treediff.Head, treediff.Base} {
		if failing := r.failing(side); len(failing) > 0 {
			sentences = append(sentences, fmt.Sprintf("%s has errors on %d of %s, so the comparison is incomplete.", side, len(failing), total))
		}
	}
	if len(r.Warnings) > 0 {
		sentences = append(sentences, "See "+console.Count(len(r.Warnings), "warning")+".")
	}
	return strings.Join(sentences, " ")
}

func (r *result) failing(side treediff.Side) map[string]bool {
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

func (r *result) describe(p treediff.Problem) string {
	return fmt.Sprintf("%s (at %s, on %s)", p.Error(), p.Side, r.where(p.Profiles))
}

// subtitle is what follows a state's ID.
func subtitle(change treediff.Change) string {
	if change.Name == change.ID {
		return change.Function
	}
	name, rest, _ := strings.Cut(strings.TrimSpace(change.Name), "\n")
	if rest != "" {
		name += " ..."
	}
	return change.Function + " " + name
}

// writeText leaves errors to the writer, which is buffered and keeps the first.
func (r *result) writeText(w io.Writer, painter console.Painter) {
	looks := map[treediff.Kind]console.Style{treediff.Added: console.Green, treediff.Modified: console.Yellow, treediff.Removed: console.Red}
	fmt.Fprintln(w, painter.Paint(console.Faint, console.Line("From "+r.Base+" to "+r.Head)))
	for _, note := range r.Notes {
		fmt.Fprintln(w, console.Line(note))
	}
	for _, change := range r.Changes {
		fmt.Fprintf(w, "\n%s %s  %s\n", painter.Paint(looks[change.Kind], string(change.Kind)),
			painter.Paint(console.Bold, console.Line(change.ID)), console.Line(subtitle(change)))
		fmt.Fprintf(w, "  on %s\n", console.Line(r.where(change.Profiles)))
		if len(change.Triggers) > 0 {
			fmt.Fprintf(w, "  triggers %s\n", painter.Paint(console.Magenta, console.Line(strings.Join(change.Triggers, ", "))))
		}
		for line := range strings.Lines(change.Diff) {
			fmt.Fprintf(w, "    %s\n", painter.Paint(lineStyle(line), console.Text(strings.TrimSuffix(line, "\n"))))
		}
	}
	for _, g := range r.NotCompared {
		fmt.Fprintf(w, "\n%s %s\n  %s\n", painter.Paint(console.Yellow, "not compared"), painter.Paint(console.Bold, console.Line(g.String())), console.Line(g.Reason))
	}
	fmt.Fprintf(w, "\n%s\n", r.summary())
}

func lineStyle(line string) console.Style {
	switch line[0] {
	case '@':
		return console.Cyan
	case '+':
		return console.Green
	case '-':
		return console.Red
	}
	return console.Plain
}

func (r *result) writeProblems(w io.Writer) {
	for _, p := range r.Warnings {
		fmt.Fprintln(w, "warning:", console.Text(r.describe(p)))
	}
	for _, p := range r.Errors {
		fmt.Fprintln(w, "error:", console.Text(r.describe(p)))
	}
}
