package jobview

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/console"
)

const (
	// maxHeldText bounds the text that waits for more nodes with the same result. Past it, groups are printed
	// early, and an equal result may then show twice.
	maxHeldText = 8 << 20
	// namedNodes is how many of a group's nodes are named, unless something went wrong or a program or a function ran on them.
	namedNodes = 12
)

// textStyle is how the text format looks.
type textStyle struct {
	console.Painter
	verbose bool
	dryRun  bool
	command bool // as in Head
	call    bool
}

// label words the status of a node or a state.
func (s textStyle) label(status string) string {
	switch changed := status == string(report.Changed); {
	case changed && s.dryRun:
		return "would change"
	case changed && (s.command || s.call):
		return "done"
	}
	return console.Line(status)
}

// textPrinter shows each distinct result once, under the names of the nodes that have it.
type textPrinter struct {
	w *bufio.Writer
	*grouping
}

func newText(w *bufio.Writer, head Head, painter console.Painter, verbose bool) *textPrinter {
	return &textPrinter{w, newGrouping(head, painter, verbose)}
}

func (p *textPrinter) node(id string, node report.Node) error {
	if p.add(id, node) {
		p.printGroups()
	}
	return nil
}

func (p *textPrinter) printGroups() {
	for _, nodes := range p.take() {
		status := p.style.Paint(infoOf(nodes.status).style, p.style.label(string(nodes.status)))
		fmt.Fprintf(p.w, "%s: %s\n%s", p.names(nodes.ids, nodes.status), status, nodes.text)
		if counts := nodes.counts(p.style); counts != "" && !p.style.command {
			fmt.Fprintln(p.w, stateIndent+p.style.Paint(console.Faint, counts))
		}
		fmt.Fprintln(p.w)
	}
}

// compareIDs puts w2 before w10.
func compareIDs(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(strings.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)), len(a)-len(b), strings.Compare(a, b))
}

func (p *textPrinter) names(ids []string, status report.NodeStatus) string {
	shown := ids
	if !p.style.verbose && !p.style.call && (status == report.NodeOK || status == report.NodeChanged && !p.style.command) {
		shown = ids[:min(len(ids), namedNodes)]
	}
	names := p.style.Paint(console.Bold, console.Line(strings.Join(shown, ", ")))
	if len(shown) < len(ids) {
		names += fmt.Sprintf(" and %d more", len(ids)-len(shown))
	}
	return names
}

func (p *textPrinter) end(job report.Job, nodes statusCounts) error {
	p.printGroups()
	if job.Error != "" {
		fmt.Fprintf(p.w, "%s %s\n\n", p.style.Paint(console.Red, "error:"), console.Text(job.Error))
	}
	_, err := fmt.Fprintln(p.w, p.summary(job, nodes))
	return err
}

// subjectOf returns, say, "Dry run 7".
func subjectOf(job report.Job) string {
	subject := "Job"
	switch {
	case job.DryRun:
		subject = "Dry run"
	case job.ID == localJob:
		subject = "Run"
	}
	if job.ID != localJob {
		subject += " " + job.ID
	}
	return subject
}

func outcomeOf(job report.Job) string {
	if job.Finished.IsZero() {
		return "is " + string(job.Status)
	}
	return fmt.Sprintf("%s in %s", job.Status, roundDuration(job.Finished.Sub(job.Started)))
}

func (g *grouping) summary(job report.Job, nodes statusCounts) string {
	summary := g.style.Paint(console.Bold, console.Line(subjectOf(job)+" "+outcomeOf(job)+"."))
	switch reported := nodes.total(); {
	case job.ID == localJob || reported == 0:
	case reported < g.nodes:
		summary += fmt.Sprintf(" %d of %d nodes so far: %s.", reported, g.nodes, nodes.describe(g.style))
	default:
		summary += fmt.Sprintf(" %s: %s.", console.Count(reported, "node"), nodes.describe(g.style))
	}
	return summary
}

func roundDuration(d time.Duration) time.Duration {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond)
	case d < time.Minute:
		return d.Round(time.Second / 10)
	default:
		return d.Round(time.Second)
	}
}
