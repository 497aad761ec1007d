package diff

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"kmaster/cmd/kmaster/internal/diff/compare"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/markup"
)

// profileCell is what one profile's cell shows.
type profileCell struct {
	panels          []markup.PanelID
	changes, errors int
	incomplete      bool // the report has changes that no profile shows
}

func (c *profileCell) cell() markup.Cell {
	switch {
	case c.errors > 0:
		return markup.Cell{Text: console.Count(c.errors, "error"), Tone: markup.Bad, Panels: c.panels}
	case c.changes > 0:
		return markup.Cell{Text: console.Count(c.changes, "change"), Tone: markup.Changed, Panels: c.panels}
	case c.incomplete:
		return markup.Cell{Text: "unaffected", Tone: markup.Muted, Panels: c.panels}
	}
	return markup.Cell{Text: "no changes", Tone: markup.Good, Panels: c.panels}
}

// writeHTML gives each change and each problem one panel, which the cells of all its profiles open.
func (r *result) writeHTML(w io.Writer) error {
	tones := map[compare.Kind]markup.Tone{compare.Added: markup.Good, compare.Modified: markup.Changed, compare.Removed: markup.Bad}
	page := markup.NewPage(w, "kmaster diff")
	cells := map[string]*profileCell{}
	for _, name := range r.Profiles {
		cells[name] = &profileCell{incomplete: len(r.NotCompared) > 0}
	}
	add := func(panel markup.Panel, profiles []string, workflow string, changes, errors int) {
		panel.Note = strings.TrimSpace(panel.Note + " on " + r.where(profiles, workflow))
		id := page.Add(panel)
		for _, name := range profiles {
			c := cells[name]
			c.panels, c.changes, c.errors = append(c.panels, id), c.changes+changes, c.errors+errors
		}
	}
	for _, p := range r.Errors {
		add(problemPanel(markup.Badge{Text: "error", Tone: markup.Bad}, p), p.Profiles, p.Workflow, 0, 1)
	}
	for _, group := range r.notComparedByReason() {
		panel := markup.Panel{Title: group[0].Reason, Badge: markup.Badge{Text: "not compared", Tone: markup.Changed}, Open: true}
		for _, g := range group {
			panel.Items = append(panel.Items, markup.Item{Title: g.String()})
		}
		page.Add(panel)
	}
	const fewEnoughToUnfold = 20
	for _, change := range r.Changes {
		item := markup.Item{Title: subtitle(change), Diff: change.Diff, Open: true}
		if len(change.Triggers) > 0 {
			item.Text = "Triggers " + strings.Join(change.Triggers, ", ")
		}
		add(markup.Panel{
			Title: change.ID, Badge: markup.Badge{Text: string(change.Kind), Tone: tones[change.Kind]},
			Items: []markup.Item{item}, Open: len(r.Changes) <= fewEnoughToUnfold,
		}, change.Profiles, change.Workflow, 1, 0)
	}
	for _, p := range r.Warnings {
		add(problemPanel(markup.Badge{Text: "warning", Tone: markup.Info}, p), p.Profiles, "", 0, 0)
	}
	overview := markup.Overview{Facts: append([]string{"From " + r.Base + " to " + r.Head, r.summary()}, r.Notes...), Grid: r.grid(cells)}
	for _, kind := range kinds {
		if n := r.count(kind); n > 0 {
			overview.Counts = append(overview.Counts, markup.Badge{Text: fmt.Sprintf("%d %s", n, kind), Tone: tones[kind]})
		}
	}
	if n := len(r.NotCompared); n > 0 {
		overview.Counts = append(overview.Counts, markup.Badge{Text: fmt.Sprintf("%d not compared", n), Tone: markup.Changed})
	}
	return page.Close(overview)
}

func problemPanel(badge markup.Badge, p compare.Problem) markup.Panel {
	return markup.Panel{
		Title: cmp.Or(p.Pos.String(), "The tree"), Note: "at " + string(p.Side) + ",", Badge: badge, Open: badge.Tone == markup.Bad,
		Items: []markup.Item{{Text: p.Message, Open: true}},
	}
}

// grid is roles by providers, or else a tile for each node.
func (r *result) grid(cells map[string]*profileCell) markup.Grid {
	var roles, providers []string
	for _, name := range r.Profiles {
		role, provider, both := strings.Cut(name, "/")
		if !both || r.noun == "node" {
			return r.tiles(cells)
		}
		if !slices.Contains(roles, role) {
			roles = append(roles, role)
		}
		if !slices.Contains(providers, provider) {
			providers = append(providers, provider)
		}
	}
	grid := markup.Grid{Corner: "Role", Columns: providers}
	for _, role := range roles {
		row := markup.Row{Label: role, Cells: make([]markup.Cell, len(providers))}
		for i, provider := range providers {
			if c := cells[role+"/"+provider]; c != nil {
				row.Cells[i] = c.cell()
			}
		}
		grid.Rows = append(grid.Rows, row)
	}
	return grid
}

func (r *result) tiles(cells map[string]*profileCell) markup.Grid {
	row := markup.Row{Label: console.Count(len(r.Profiles), r.noun)}
	for _, name := range r.Profiles {
		cell := cells[name].cell()
		cell.Text, cell.Note = name, cell.Text
		row.Cells = append(row.Cells, cell)
	}
	return markup.Grid{Rows: []markup.Row{row}}
}
