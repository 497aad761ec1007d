package diff

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"kmaster/cmd/kmaster/internal/treediff"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/markup"
)

// markdown puts errors first and warnings last, and cuts long diffs short before it leaves a change out.
func (r *result) markdown(limit int) string {
	head := fmt.Sprintf("### kmaster diff\n\nFrom %s to %s: **%s**", markup.Text(r.Base), markup.Text(r.Head), markup.Text(r.summary()))
	blocks := r.problemBlocks("Error", r.Errors)
	blocks = append(blocks, r.gapBlocks()...)
	for _, note := range r.Notes {
		blocks = append(blocks, markup.Block{Name: "a note", Full: markup.Text(note)})
	}
	for _, change := range r.Changes {
		title := fmt.Sprintf("**%s** %s (%s) on %s", change.Kind, markup.Code(change.ID), markup.Code(subtitle(change)), markup.Text(r.where(change.Profiles)))
		if len(change.Triggers) > 0 {
			triggers := slices.Clone(change.Triggers)
			for i, id := range triggers {
				triggers[i] = markup.Code(id)
			}
			title += ". Triggers " + strings.Join(triggers, ", ")
		}
		block := markup.Block{Name: change.ID, Full: title}
		if change.Diff != "" {
			block.Full, block.Brief = title+"\n\n"+markup.Fence("diff", change.Diff), title+". _Its diff is left out._"
		}
		// One long diff would otherwise be dropped whole.
		if share := limit / max(2, len(r.Changes)+1); len(change.Diff) > share && share > smallestLimit/4 {
			block.Brief = title + "\n\n" + markup.Fence("diff", markup.Clip(change.Diff, share/2))
		}
		blocks = append(blocks, block)
	}
	return markup.Fit(head, append(blocks, r.problemBlocks("Warning", r.Warnings)...), limit)
}

// gapBlocks has a list for each reason.
func (r *result) gapBlocks() []markup.Block {
	const briefly = 20
	var blocks []markup.Block
	for _, group := range r.gapsByReason() {
		title := "**Not compared.** " + markup.Text(group[0].Reason) + "\n"
		lines := make([]string, len(group))
		for i, g := range group {
			lines[i] = "\n- " + markup.Code(g.String())
		}
		block := markup.Block{Name: "not compared: " + group[0].String(), Full: title + strings.Join(lines, "")}
		if len(lines) > briefly {
			block.Brief = fmt.Sprintf("%s%s\n- _%d more are left out._", title, strings.Join(lines[:briefly], ""), len(lines)-briefly)
		}
		blocks = append(blocks, block)
	}
	return blocks
}

func (r *result) problemBlocks(severity string, problems []treediff.Problem) []markup.Block {
	var blocks []markup.Block
	for _, p := range problems {
		title := fmt.Sprintf("**%s** at %s, on %s", severity, p.Side, markup.Text(r.where(p.Profiles)))
		blocks = append(blocks, markup.Block{
			Name: strings.TrimSpace(strings.ToLower(severity) + " " + p.Pos.String()), Full: title + "\n\n" + markup.Fence("", p.Error()),
		})
	}
	return blocks
}

// tally is what one profile's cell shows.
type tally struct {
	panels          []markup.PanelID
	changes, errors int
	incomplete      bool // the report has changes that no profile shows
}

func (t *tally) cell() markup.Cell {
	switch {
	case t.errors > 0:
		return markup.Cell{Text: console.Count(t.errors, "error"), Tone: markup.Bad, Panels: t.panels}
	case t.changes > 0:
		return markup.Cell{Text: console.Count(t.changes, "change"), Tone: markup.Changed, Panels: t.panels}
	case t.incomplete:
		return markup.Cell{Text: "unaffected", Tone: markup.Muted, Panels: t.panels}
	}
	return markup.Cell{Text: "no changes", Tone: markup.Good, Panels: t.panels}
}

// writeHTML gives each change and each problem one panel, which the cells of all its profiles open.
func (r *result) writeHTML(w io.Writer) error {
	tones := map[treediff.Kind]markup.Tone{treediff.Added: markup.Good, treediff.Modified: markup.Changed, treediff.Removed: markup.Bad}
	page := markup.NewPage(w, "kmaster diff")
	tallies := map[string]*tally{}
	for _, name := range r.Profiles {
		tallies[name] = &tally{incomplete: len(r.NotCompared) > 0}
	}
	add := func(panel markup.Panel, profiles []string, changes, errors int) {
		panel.Note = strings.TrimSpace(panel.Note + " on " + r.where(profiles))
		id := page.Add(panel)
		for _, name := range profiles {
			t := tallies[name]
			t.panels, t.changes, t.errors = append(t.panels, id), t.changes+changes, t.errors+errors
		}
	}
	for _, p := range r.Errors {
		add(problemPanel(markup.Badge{Text: "error", Tone: markup.Bad}, p), p.Profiles, 0, 1)
	}
	for _, group := range r.gapsByReason() {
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
		}, change.Profiles, 1, 0)
	}
	for _, p := range r.Warnings {
		add(problemPanel(markup.Badge{Text: "warning", Tone: markup.Info}, p), p.Profiles, 0, 0)
	}
	overview := markup.Overview{Facts: append([]string{"From " + r.Base + " to " + r.Head, r.summary()}, r.Notes...), Grid: r.grid(tallies)}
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

func problemPanel(badge markup.Badge, p treediff.Problem) markup.Panel {
	return markup.Panel{
		Title: cmp.Or(p.Pos.String(), "The tree"), Note: "at " + string(p.Side) + ",", Badge: badge, Open: badge.Tone == markup.Bad,
		Items: []markup.Item{{Text: p.Message, Open: true}},
	}
}

// grid is roles by providers, or else a tile for each node.
func (r *result) grid(tallies map[string]*tally) markup.Grid {
	var roles, providers []string
	for _, name := range r.Profiles {
		role, provider, both := strings.Cut(name, "/")
		if !both || r.noun == "node" {
			return r.tiles(tallies)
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
			if t := tallies[role+"/"+provider]; t != nil {
				row.Cells[i] = t.cell()
			}
		}
		grid.Rows = append(grid.Rows, row)
	}
	return grid
}

func (r *result) tiles(tallies map[string]*tally) markup.Grid {
	row := markup.Row{Label: console.Count(len(r.Profiles), r.noun)}
	for _, name := range r.Profiles {
		cell := tallies[name].cell()
		cell.Text, cell.Note = name, cell.Text
		row.Cells = append(row.Cells, cell)
	}
	return markup.Grid{Rows: []markup.Row{row}}
}
