package markup

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"kmaster/internal/ui/console"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string

	pageTemplate = sync.OnceValue(func() *template.Template {
		functions := template.FuncMap{"line": console.Line, "text": console.Text, "diffLines": diffLines}
		return template.Must(template.New("page").Funcs(functions).Parse(pageHTML))
	})
)

// Tone is the colour of a status.
type Tone string

// The tones.
const (
	Plain   Tone = ""
	Good    Tone = "good"    // green: ok, added
	Changed Tone = "changed" // amber: changed, modified, behind
	Bad     Tone = "bad"     // red: failed, removed
	Info    Tone = "info"    // blue: unknown, running
	Muted   Tone = "muted"   // grey: skipped, offline
)

// Badge is a word or a count, in colour.
type Badge struct {
	Text string
	Tone Tone
}

// Panel is what cells open to: states, with their diffs. All its strings, as all others of a page, are plain text.
type Panel struct {
	Title, Note string
	Badge       Badge
	Items       []Item
	Open        bool // it starts unfolded
	Unlisted    bool // it is hidden until a cell or the filter calls for it
}

// Item is a state or a problem. Any field may be empty.
type Item struct {
	Badge       Badge
	Title, Note string
	Text        string // shown with its lines kept
	Diff        string // unified
	Open        bool   // its Text and Diff start unfolded
}

// PanelID is how a cell names a panel.
type PanelID int

// Overview is the top of a page.
type Overview struct {
	Facts  []string // a line below the title
	Counts []Badge
	Grid   Grid
}

// Grid is a table of cells. Without Columns, each row's cells wrap as tiles, which suits the nodes of a fleet.
type Grid struct {
	Corner  string // the heading of the rows' labels
	Columns []string
	Rows    []Row
}

// Row is one row of a grid.
type Row struct {
	Label string
	Cells []Cell
}

// Cell is one cell of a grid. Any number of cells may open the same panel.
type Cell struct {
	Text, Note string
	Tone       Tone
	Panels     []PanelID
}

// Page writes one HTML file that needs no other. Panels are written as they come and the overview last, though it
// shows first, so a report of any size can be streamed. After an error nothing more is written, and Close returns it.
type Page struct {
	w      io.Writer
	title  string
	panels PanelID
	err    error
}

// NewPage starts a page on w, which should be buffered.
func NewPage(w io.Writer, title string) *Page {
	p := &Page{w: w, title: title}
	p.write("start", struct {
		Title, Policy string
		Style         template.CSS
	}{title, policy(), template.CSS(pageCSS)})
	return p
}

// policy lets the page's own style and script run, and nothing else run or load.
func policy() string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return base64.StdEncoding.EncodeToString(sum[:])
	}
	return fmt.Sprintf("default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; base-uri 'none'; form-action 'none'",
		hash(pageCSS), hash(pageJS))
}

// Add writes a panel.
func (p *Page) Add(panel Panel) PanelID {
	p.panels++
	p.write("panel", struct {
		Panel
		ID PanelID
	}{panel, p.panels})
	return p.panels
}

// Close writes the overview and ends the page.
func (p *Page) Close(overview Overview) error {
	p.write("end", struct {
		Overview
		Title  string
		Script template.JS
	}{overview, p.title, template.JS(pageJS)})
	return p.err
}

func (p *Page) write(part string, data any) {
	if p.err == nil {
		p.err = pageTemplate().ExecuteTemplate(p.w, part, data)
	}
}

// diffLines colours a unified diff, with one badge for each run of lines of a kind.
func diffLines(diff string) []Badge {
	var runs []Badge
	diff = console.Text(diff)
	start, end, inHunk := 0, 0, false
	for line := range strings.Lines(diff) {
		tone := Plain
		switch {
		case strings.HasPrefix(line, "@@"):
			tone, inHunk = Info, true
		case !inHunk && (strings.HasPrefix(line, "---") || strings.HasPrefix(line, "+++")):
			tone = Muted
		case strings.HasPrefix(line, "+"):
			tone = Good
		case strings.HasPrefix(line, "-"):
			tone = Bad
		}
		if len(runs) == 0 || runs[len(runs)-1].Tone != tone {
			runs, start = append(runs, Badge{Tone: tone}), end
		}
		end += len(line)
		runs[len(runs)-1].Text = diff[start:end]
	}
	return runs
}
