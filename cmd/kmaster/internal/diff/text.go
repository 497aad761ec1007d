package diff

import (
	"fmt"
	"io"
	"strings"

	"kmaster/cmd/kmaster/internal/diff/compare"
	"kmaster/internal/ui/console"
)

// writeText leaves errors to the writer, which is buffered and keeps the first.
func (r *result) writeText(w io.Writer, painter console.Painter) {
	looks := map[compare.Kind]console.Style{compare.Added: console.Green, compare.Modified: console.Yellow, compare.Removed: console.Red}
	fmt.Fprintln(w, painter.Paint(console.Faint, console.Line("From "+r.Base+" to "+r.Head)))
	for _, note := range r.Notes {
		fmt.Fprintln(w, console.Line(note))
	}
	for _, change := range r.Changes {
		fmt.Fprintf(w, "\n%s %s  %s\n", painter.Paint(looks[change.Kind], string(change.Kind)),
			painter.Paint(console.Bold, console.Line(change.ID)), console.Line(subtitle(change)))
		fmt.Fprintf(w, "  on %s\n", console.Line(r.where(change.Profiles, change.Workflow)))
		if len(change.Triggers) > 0 {
			fmt.Fprintf(w, "  triggers %s\n", painter.Paint(console.Magenta, console.Line(strings.Join(change.Triggers, ", "))))
		}
		for line := range strings.Lines(change.Diff) {
			fmt.Fprintf(w, "    %s\n", painter.Paint(lineStyle(line), console.Text(strings.TrimSuffix(line, "\n"))))
		}
	}
	for _, c := range r.NotCompared {
		fmt.Fprintf(w, "\n%s %s\n  %s\n", painter.Paint(console.Yellow, "not compared"), painter.Paint(console.Bold, console.Line(c.String())), console.Line(c.Reason))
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
