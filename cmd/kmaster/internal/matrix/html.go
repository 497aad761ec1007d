package matrix

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/markup"
	"kmaster/minion/preview"
)

// maxShownFile bounds a file whose text goes into the page.
const maxShownFile = 64 << 10

func (t *table) writeHTML(w io.Writer) error {
	buffer := bufio.NewWriter(w)
	page := markup.NewPage(buffer, "Bundles by provider")
	overview := markup.Overview{
		Facts:  []string{console.Count(len(t.bundles), "bundle"), console.Count(len(t.profiles), "profile")},
		Counts: []markup.Badge{{Text: "every cell compiles", Tone: markup.Good}},
		Grid:   markup.Grid{Corner: "Bundle", Columns: t.heading()[1:]},
	}
	for _, entry := range t.legend() {
		overview.Facts = append(overview.Facts, entry[0]+" "+entry[1])
	}
	overview.Facts = append(overview.Facts, t.fleet.summary()...)
	if errs := t.errors(); len(errs) > 0 {
		overview.Counts[0] = markup.Badge{Text: console.Count(len(errs), "error"), Tone: markup.Bad}
		panel := markup.Panel{Title: "Errors", Open: true}
		for _, f := range errs {
			panel.Items = append(panel.Items, markup.Item{
				Badge: brokenBadge(), Title: strings.Join(f.Bundles, ", "), Note: strings.Join(f.Profiles, ", "), Text: f.Error(), Open: true,
			})
		}
		page.Add(panel)
	}
	if unknowns := t.unknowns(); len(unknowns) > 0 {
		panel := markup.Panel{Title: "Unknown offline"}
		for _, f := range unknowns {
			panel.Items = append(panel.Items, markup.Item{Title: strings.Join(f.Bundles, ", "), Note: strings.Join(f.Profiles, ", "), Text: f.Error()})
		}
		page.Add(panel)
	}
	for _, bundle := range t.bundles {
		overview.Grid.Rows = append(overview.Grid.Rows, t.addRow(page, bundle))
	}
	if err := page.Close(overview); err != nil {
		return err
	}
	return buffer.Flush()
}

func brokenBadge() markup.Badge { return markup.Badge{Text: "broken", Tone: markup.Bad} }

// bundlePanel is a bundle as some profiles all get it.
type bundlePanel struct {
	items     []markup.Item
	profiles  []string
	providers []int
	broken    bool
}

// addRow writes a panel for each form that a bundle takes, and returns the row that opens them.
func (t *table) addRow(page *markup.Page, bundle string) markup.Row {
	row := markup.Row{Label: bundle}
	var panels []*bundlePanel
	for provider := range t.Providers {
		c := t.cell(bundle, provider)
		nodes := t.fleet.nodesOf(c)
		row.Cells = append(row.Cells, markup.Cell{Text: c.marks(), Note: nodes.String(), Tone: toneOf(c, nodes)})
		for _, entry := range c {
			items := entry.items(bundle)
			at := slices.IndexFunc(panels, func(v *bundlePanel) bool { return slices.Equal(v.items, items) })
			if at < 0 {
				at, panels = len(panels), append(panels, &bundlePanel{items: items, broken: len(entry.problems) > 0})
			}
			v := panels[at]
			v.profiles, v.providers = append(v.profiles, entry.String()), appendNew(v.providers, provider)
		}
	}
	for _, v := range panels {
		panel := markup.Panel{Title: bundle, Note: strings.Join(v.profiles, ", "), Items: v.items, Unlisted: true}
		if v.broken {
			panel.Badge = brokenBadge()
		}
		id := page.Add(panel)
		for _, provider := range v.providers {
			row.Cells[provider].Panels = append(row.Cells[provider].Panels, id)
		}
	}
	for provider := range t.Providers {
		if nodes := t.fleet.nodesOf(t.cell(bundle, provider)); nodes.String() != "" {
			cell := &row.Cells[provider]
			cell.Panels = append(cell.Panels, page.Add(nodes.panel(bundle+" on "+t.Providers[provider].Label)))
		}
	}
	return row
}

func toneOf(c cell, nodes nodesByStatus) markup.Tone {
	switch {
	case c.broken() || len(nodes[statusFailed]) > 0:
		return markup.Bad
	case len(nodes[statusBehind])+len(nodes[statusOffline]) > 0:
		return markup.Changed
	}
	return markup.Good
}

func (s cellEntry) items(bundle string) []markup.Item {
	var items []markup.Item
	for _, problem := range s.problems {
		items = append(items, markup.Item{Badge: brokenBadge(), Title: problem.Pos.String(), Text: problem.Message, Open: true})
	}
	for _, state := range s.states[bundle] {
		item := markup.Item{Title: state.Label(state.renderer, state.Chunk.ID), Note: state.Chunk.FunctionName()}
		if state.Chunk.Name != state.Chunk.ID {
			item.Note += " " + state.Label(state.renderer, state.Chunk.Name)
		}
		switch {
		case len(state.Faults) > 0:
			item.Badge = brokenBadge()
		case state.Sensitive:
			item.Badge = markup.Badge{Text: "secret", Tone: markup.Muted}
		}
		for _, file := range state.files {
			item.Diff += asNewFile(file, s.privacy.Covers(file.Path) && !state.ShowsDiff, state.renderer.Mask)
		}
		items = append(items, item)
	}
	return items
}

// shownFiles returns the small files that a state makes from the tree alone. A copy of a file on the node is not
// among them, since that may hold a secret.
func shownFiles(s preview.State, hidden map[string]string) []preview.Entry {
	if s.FromElsewhere() || !s.WritesWhole() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Writes), func(entry preview.Entry) bool {
		return entry.Kind != preview.File || hidden[entry.Path] != "" || entry.Size <= 0 || entry.Size > maxShownFile
	})
}

// asNewFile returns the diff that creates a file, or says why there is none.
func asNewFile(file preview.Entry, private bool, mask func(string) string) string {
	var diff strings.Builder
	fmt.Fprintf(&diff, "+++ %s (%04o)\n", console.Line(mask(file.Path)), file.Mode.Perm())
	text, err := file.Read()
	if err != nil {
		return diff.String() + err.Error() + "\n"
	}
	if !utf8.Valid(text) {
		return diff.String() + "not text\n"
	}
	if private {
		return diff.String() + report.CountLines(string(text)) + "\n"
	}
	for line := range strings.Lines(mask(string(text))) {
		diff.WriteString("+" + strings.TrimSuffix(line, "\n") + "\n")
	}
	return diff.String()
}
