package view

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kmaster/internal/console"
	"kmaster/internal/report"
)

const (
	// groupBudget bounds the text that waits for more nodes with the same result. Past it, groups are printed
	// early, and an equal result may then show twice.
	groupBudget = 8 << 20
	// namedNodes is how many of a group's nodes are named, unless something went wrong or a program ran on them.
	namedNodes = 12
)

// textStyle is how the text format looks.
type textStyle struct {
	console.Painter
	verbose bool
	dryRun  bool
	command bool // as in Head
}

// label words the status of a node or a state.
func (s textStyle) label(status string) string {
	switch changed := status == string(report.Changed); {
	case changed && s.dryRun:
		return "would change"
	case changed && s.command:
		return "done"
	}
	return console.Line(status)
}

// textPrinter shows each distinct result once, under the names of the nodes that have it.
type textPrinter struct {
	w      *bufio.Writer
	style  textStyle
	nodes  int // that the job has
	groups map[result]*group
	held   int // bytes of text in groups
}

type result struct {
	status report.NodeStatus
	text   string
}

func newText(w *bufio.Writer, head Head, painter console.Painter, verbose bool) *textPrinter {
	style := textStyle{Painter: painter, verbose: verbose, dryRun: head.DryRun, command: head.Command}
	return &textPrinter{w: w, style: style, nodes: head.Nodes, groups: map[result]*group{}}
}

func (p *textPrinter) node(id string, node report.Node) error {
	key := result{node.Status, describeNode(node, p.style)}
	if p.groups[key] == nil {
		p.groups[key] = newGroup()
		p.held += len(key.text)
	}
	p.groups[key].add(id, node.States)
	if p.held > groupBudget {
		p.printGroups()
	}
	return nil
}

func (p *textPrinter) printGroups() {
	for _, nodes := range p.groups {
		slices.SortFunc(nodes.ids, compareIDs)
	}
	results := slices.SortedFunc(maps.Keys(p.groups), func(a, b result) int {
		return cmp.Or(compareStatuses(a.status, b.status), compareIDs(p.groups[a].ids[0], p.groups[b].ids[0]))
	})
	for _, shared := range results {
		nodes := p.groups[shared]
		status := p.style.Paint(meaningOf(shared.status).style, p.style.label(string(shared.status)))
		fmt.Fprintf(p.w, "%s: %s\n%s", p.names(nodes.ids, shared.status), status, shared.text)
		if counts := nodes.counts(p.style); counts != "" && !p.style.command {
			fmt.Fprintln(p.w, stateIndent+p.style.Paint(console.Faint, counts))
		}
		fmt.Fprintln(p.w)
	}
	clear(p.groups)
	p.held = 0
}

// compareIDs puts w2 before w10.
func compareIDs(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(strings.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)), len(a)-len(b), strings.Compare(a, b))
}

func (p *textPrinter) names(ids []string, status report.NodeStatus) string {
	shown := ids
	if !p.style.verbose && (status == report.NodeOK || status == report.NodeChanged && !p.style.command) {
		shown = ids[:min(len(ids), namedNodes)]
	}
	names := p.style.Paint(console.Bold, console.Line(strings.Join(shown, ", ")))
	if len(shown) < len(ids) {
		names += fmt.Sprintf(" and %d more", len(ids)-len(shown))
	}
	return names
}

func (p *textPrinter) end(job report.Job, nodes tally) error {
	p.printGroups()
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
	outcome := "is " + string(job.Status)
	if !job.Finished.IsZero() {
		outcome = fmt.Sprintf("%s in %s", job.Status, roundDuration(job.Finished.Sub(job.Started)))
	}
	summary := p.style.Paint(console.Bold, console.Line(subject+" "+outcome+"."))
	switch reported := nodes.total(); {
	case job.ID == localJob || reported == 0:
	case reported < p.nodes:
		summary += fmt.Sprintf(" %d of %d nodes so far: %s.", reported, p.nodes, nodes.describe(p.style))
	default:
		summary += fmt.Sprintf(" %s: %s.", console.Count(reported, "node"), nodes.describe(p.style))
	}
	_, err := fmt.Fprintln(p.w, summary)
	return err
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
