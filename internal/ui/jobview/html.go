package jobview

import (
	"bufio"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/markup"
)

// unfoldedStates is how many states a result may have for all their diffs to start unfolded.
const unfoldedStates = 12

// htmlPrinter writes a panel for each distinct result, and keeps only a tile for each node.
type htmlPrinter struct {
	*grouping
	page  *markup.Page
	tiles map[report.NodeStatus][]markup.Cell
}

func newHTML(w *bufio.Writer, head Head, verbose bool) *htmlPrinter {
	return &htmlPrinter{newGrouping(head, console.Painter{}, verbose), markup.NewPage(w, subjectOf(head.Job)), map[report.NodeStatus][]markup.Cell{}}
}

func (p *htmlPrinter) node(id string, node report.Node) error {
	if p.add(id, node) {
		p.writeGroups()
	}
	return nil
}

func (p *htmlPrinter) writeGroups() {
	for i, nodes := range worstFirst(p.take()) {
		tone := toneOf(infoOf(nodes.status).style)
		id := p.page.Add(markup.Panel{
			Title: nodes.title(), Note: nodes.counts(p.style), Badge: markup.Badge{Text: p.style.label(string(nodes.status)), Tone: tone},
			Items: nodes.items(p.style), Open: i < unfoldedStates,
		})
		for _, node := range nodes.ids {
			p.tiles[nodes.status] = append(p.tiles[nodes.status], markup.Cell{Text: node, Tone: tone, Panels: []markup.PanelID{id}})
		}
	}
}

func (p *htmlPrinter) end(job report.Job, nodes statusCounts) error {
	p.writeGroups()
	overview := markup.Overview{Facts: append([]string{outcomeOf(job)}, factsOf(job)...)}
	if job.Error != "" {
		overview.Facts = slices.Insert(overview.Facts, 1, "error: "+job.Error)
	}
	if reported := nodes.total(); reported < p.nodes {
		overview.Facts = append(overview.Facts, fmt.Sprintf("%d of %d nodes so far", reported, p.nodes))
	}
	for _, status := range slices.Backward(slices.SortedFunc(maps.Keys(nodes), compareStatuses)) {
		label := p.style.label(string(status))
		slices.SortFunc(p.tiles[status], func(a, b markup.Cell) int { return compareIDs(a.Text, b.Text) })
		overview.Grid.Rows = append(overview.Grid.Rows, markup.Row{Label: label, Cells: p.tiles[status]})
		overview.Counts = append(overview.Counts, markup.Badge{Text: fmt.Sprintf("%d %s", nodes[status], label), Tone: toneOf(infoOf(status).style)})
	}
	return p.page.Close(overview)
}

func factsOf(job report.Job) []string {
	facts := []string{"started " + job.Started.UTC().Format(time.DateTime) + " UTC"}
	if job.User != "" {
		facts = append(facts, "by "+job.User)
	}
	if job.Revision != "" {
		facts = append(facts, fmt.Sprintf("revision %.12s", job.Revision))
	}
	return facts
}

// worstFirst orders groups for a page, which is read from the top.
func worstFirst(groups []*group) []*group {
	slices.SortStableFunc(groups, func(a, b *group) int { return compareStatuses(b.status, a.status) })
	return groups
}

func toneOf(style console.Style) markup.Tone {
	return map[console.Style]markup.Tone{
		console.Green: markup.Good, console.Yellow: markup.Changed, console.Red: markup.Bad,
		console.Cyan: markup.Info, console.Magenta: markup.Info, console.Faint: markup.Muted,
	}[style]
}

func (g *group) title() string {
	if len(g.ids) <= namedNodes {
		return strings.Join(g.ids, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(g.ids[:namedNodes], ", "), len(g.ids)-namedNodes)
}

// items returns the group's errors, warnings and orphans, and then its states in the order they ran.
func (g *group) items(style textStyle) []markup.Item {
	var items []markup.Item
	for _, problem := range g.shown.Errors {
		items = append(items, markup.Item{Badge: markup.Badge{Text: "error", Tone: markup.Bad}, Title: problem.Pos.String(), Text: problem.Message, Open: true})
	}
	for _, problem := range g.shown.Warnings {
		items = append(items, markup.Item{Badge: markup.Badge{Text: "warning", Tone: markup.Changed}, Title: problem.Pos.String(), Text: problem.Message, Open: true})
	}
	if lines := describeOrphans(g.shown.Orphans); len(lines) > 0 {
		items = append(items, markup.Item{Badge: markup.Badge{Text: "orphans", Tone: markup.Info}, Text: strings.Join(lines, "\n"), Open: true})
	}
	if text := describeReturn(g.shown); text != "" {
		items = append(items, markup.Item{Badge: markup.Badge{Text: "return", Tone: markup.Info}, Text: text, Open: true})
	}
	for _, state := range g.shown.States {
		item := itemOf(state, style)
		item.Open = state.Status == report.Failed || len(g.shown.States) <= unfoldedStates
		items = append(items, item)
	}
	return items
}

func itemOf(state report.State, style textStyle) markup.Item {
	changes := shownChanges(state)
	diff, isText := changes["diff"].(string)
	if isText {
		delete(changes, "diff")
	}
	text := &nodeText{textStyle: style}
	text.lines("", state.Comment)
	text.changes("", changes)
	return markup.Item{
		Badge: markup.Badge{Text: style.label(string(state.Status)), Tone: toneOf(styleOf(state.Status))},
		Title: state.ID, Note: captionOf(state), Text: text.String(), Diff: diff,
	}
}
