package matrix

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/markup"
)

func (t *table) heading() []string {
	heading := []string{"Bundle"}
	for _, provider := range t.Providers {
		heading = append(heading, provider.Label)
	}
	return heading
}

// rows returns the heading and a row for each bundle, with every cell passed through escape.
func (t *table) rows(escape func(string) string) [][]string {
	rows := [][]string{t.heading()}
	for _, bundle := range t.bundles {
		row := []string{bundle}
		for provider := range t.Providers {
			c := t.cell(bundle, provider)
			text := c.marks()
			if nodes := t.fleet.nodesOf(c).String(); nodes != "" {
				text += ": " + nodes
			}
			row = append(row, text)
		}
		rows = append(rows, row)
	}
	for _, row := range rows {
		for i := range row {
			row[i] = escape(row[i])
		}
	}
	return rows
}

func (t *table) writeText(w io.Writer) error {
	painter, rows := console.PainterFor(w), t.rows(console.Line)
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, text := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(text))
		}
	}
	var out strings.Builder
	for r, row := range rows {
		line := ""
		for i, text := range row {
			style := console.Plain
			switch {
			case r == 0:
				style = console.Bold
			case text == "":
				text, style = "-", console.Faint
			case i > 0:
				style = t.styleOf(t.cell(t.bundles[r-1], i-1))
			}
			line += painter.Paint(style, text) + strings.Repeat(" ", widths[i]+2-utf8.RuneCountInString(text))
		}
		fmt.Fprintln(&out, strings.TrimRight(line, " "))
	}
	fmt.Fprintf(&out, "\n%s\n", painter.Paint(console.Faint, t.legendText(console.Line, console.Line)))
	for _, line := range t.fleet.summary() {
		fmt.Fprintln(&out, console.Line(line))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (t *table) styleOf(c cell) console.Style {
	styles := map[markup.Tone]console.Style{markup.Good: console.Green, markup.Changed: console.Yellow, markup.Bad: console.Red}
	return styles[toneOf(c, t.fleet.nodesOf(c))]
}

func (t *table) legendText(code, text func(string) string) string {
	var parts []string
	for _, entry := range t.legend() {
		parts = append(parts, code(entry[0])+" = "+text(entry[1]))
	}
	return "Key: " + strings.Join(parts, ", ")
}

// markdownTable is what --write puts in a file.
func (t *table) markdownTable() string {
	return markup.Table(t.rows(markup.Text)) + "\n" + t.legendText(markup.Code, markup.Text) + "\n"
}

func (t *table) writeMarkdown(w io.Writer) error {
	var blocks []markup.Block
	for _, line := range t.fleet.summary() {
		blocks = append(blocks, markup.Block{Name: "nodes", Full: markup.Text(line) + "\n"})
	}
	for _, f := range t.errors() {
		title := "**Error:** " + markup.Text(f.where()) + "\n"
		blocks = append(blocks, markup.Block{Name: f.Pos.String(), Full: title + "\n" + markup.Fence("text", f.Error()), Brief: title})
	}
	for _, f := range t.unknowns() {
		title := "**Unknown:** " + markup.Text(f.where()) + "\n"
		blocks = append(blocks, markup.Block{Name: f.Pos.String(), Full: title + "\n" + markup.Fence("text", f.Error()), Brief: title})
	}
	// The table is the result, so it is never cut; the rest gets the room that is left, and a little in any case.
	head := t.markdownTable()
	_, err := io.WriteString(w, markup.Fit(head, blocks, max(markup.CommentLimit, len(head)+markup.CommentLimit/16)))
	return err
}

// writeCSV gives each count of nodes a column of its own, where a spreadsheet can add it up.
func (t *table) writeCSV(w io.Writer) error {
	rows := [][]string{t.heading()}
	for _, bundle := range t.bundles {
		row := []string{bundle}
		for provider := range t.Providers {
			row = append(row, t.cell(bundle, provider).marks())
		}
		rows = append(rows, row)
	}
	for provider := 0; t.fleet != nil && provider < len(t.Providers); provider++ {
		for _, status := range allStatuses {
			rows[0] = append(rows[0], t.Providers[provider].Label+" "+string(status))
			for i, bundle := range t.bundles {
				rows[i+1] = append(rows[i+1], strconv.Itoa(len(t.fleet.nodesOf(t.cell(bundle, provider))[status])))
			}
		}
	}
	return markup.WriteCSV(w, rows)
}

// cells holds something for each bundle and provider.
type cells[T any] map[string]map[string]T

func (c cells[T]) set(bundle, provider string, v T) {
	if c[bundle] == nil {
		c[bundle] = map[string]T{}
	}
	c[bundle][provider] = v
}

type matrixJSON struct {
	Providers []string             `json:"providers"`
	Roles     []string             `json:"roles"`
	Bundles   cells[[]string]      `json:"bundles"`
	Included  cells[[]string]      `json:"included"`
	Errors    []*tableError        `json:"errors"`
	Unknown   []*tableError        `json:"unknown,omitempty"`
	Live      cells[nodesByStatus] `json:"live,omitzero"`
	Outside   []string             `json:"outside,omitzero"`
}

func (t *table) writeJSON(w io.Writer) error {
	result := matrixJSON{Bundles: cells[[]string]{}, Included: cells[[]string]{}, Errors: t.errors(), Unknown: t.unknowns()}
	if t.fleet != nil {
		result.Live, result.Outside = cells[nodesByStatus]{}, t.fleet.outside
	}
	for _, role := range t.Roles {
		result.Roles = append(result.Roles, role.Name)
	}
	for i, provider := range t.Providers {
		result.Providers = append(result.Providers, provider.Name)
		for _, bundle := range t.bundles {
			c, roles := t.cell(bundle, i), []string{}
			for _, entry := range c {
				if entry.included {
					result.Included.set(bundle, provider.Name, append(result.Included[bundle][provider.Name], entry.Role.Name))
				} else if len(entry.selectErrors) == 0 {
					roles = append(roles, entry.Role.Name)
				}
			}
			result.Bundles.set(bundle, provider.Name, roles)
			if t.fleet != nil {
				result.Live.set(bundle, provider.Name, t.fleet.nodesOf(c))
			}
		}
	}
	return cli.WriteJSON(w, result)
}
