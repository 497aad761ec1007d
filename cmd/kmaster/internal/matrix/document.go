package matrix

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/durable"
)

const (
	startMarker = "<!-- kmaster matrix -->"
	endMarker   = "<!-- /kmaster matrix -->"
)

var (
	markerLine = regexp.MustCompile(`(?i)^\x{FEFF}? {0,3}<!--\s*(/?)\s*kmaster\s+matrix\s*-->\s*$`)
	fenceLine  = regexp.MustCompile("^\\x{FEFF}? {0,3}(```+|~~~+)([^`]*)$")
	ruleCell   = regexp.MustCompile(`^:?-+:?$`)
	linkCell   = regexp.MustCompile(`^\[(.+)\]\(.*\)$`)
)

// document is a Markdown file, split at the markers. Both marker lines are outside the table.
type document struct {
	path                 string
	before, table, after string
	line                 int // of the first marker
}

func readDocument(path string) (document, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return document{}, err
	}
	text := string(data)
	if strings.Contains(text, "\x00") {
		return document{}, fmt.Errorf("%s is not UTF-8 text", path)
	}
	doc := document{path: path}
	offset, number, fence := 0, 0, ""
	for line := range strings.Lines(text) {
		offset, number = offset+len(line), number+1
		fence = fenceAfter(line, fence)
		marker := markerLine.FindStringSubmatch(line)
		switch {
		case marker == nil || fence != "":
		case marker[1] == "" && doc.line == 0:
			doc.before, doc.line = text[:offset], number
		case marker[1] == "/" && doc.line > 0 && doc.after == "":
			doc.table, doc.after = text[len(doc.before):offset-len(line)], text[offset-len(line):]
		default:
			return doc, diag.At(diag.Pos{File: path, Line: number}, "this marker is out of place: a file has one %s, and then one %s", startMarker, endMarker)
		}
	}
	switch {
	case doc.line == 0:
		return doc, fmt.Errorf("%s has no place for the table; add these two lines where it should go:\n%s\n%s", path, startMarker, endMarker)
	case doc.after == "":
		return doc, diag.At(diag.Pos{File: path, Line: doc.line}, "no line %s follows this marker", endMarker)
	}
	return doc, nil
}

// fenceAfter returns the fence of the code block that is open after line. Markers in code are only examples.
func fenceAfter(line, open string) string {
	switch match := fenceLine.FindStringSubmatch(line); {
	case match == nil:
	case open == "":
		return match[1]
	case strings.HasPrefix(match[1], open) && strings.TrimSpace(match[2]) == "":
		return ""
	}
	return open
}

// write replaces the table, with the line ends of the marker above it.
func (d document) write(table string) error {
	table = "\n" + table + "\n"
	if strings.HasSuffix(d.before, "\r\n") {
		table = strings.ReplaceAll(table, "\n", "\r\n")
	}
	path, err := filepath.EvalSymlinks(d.path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return durable.WriteFile(path, []byte(d.before+table+d.after), info.Mode().Perm())
}

// differences says how the document's table is not the given one. Padding and alignment, which formatters add, are
// no difference.
func (d document) differences(table string) []string {
	have, haveText := parseTable(d.table)
	want, wantText := parseTable(table)
	if len(have) == 0 {
		return []string{"there is no table between the markers"}
	}
	found := differentCells(have, want)
	if len(found) == 0 && (!slices.EqualFunc(have, want, slices.Equal) || !slices.Equal(haveText, wantText)) {
		return []string{"the order differs, or a repeated row, a spare cell or the text beside the table"}
	}
	return found
}

func differentCells(have, want [][]string) (found []string) {
	for _, title := range want[0][1:] {
		if !slices.Contains(have[0], title) {
			found = append(found, fmt.Sprintf("the column %s is missing", title))
		}
	}
	for _, title := range have[0][1:] {
		if !slices.Contains(want[0], title) {
			found = append(found, fmt.Sprintf("the column %s is not in the matrix", title))
		}
	}
	haveRows, wantRows := byName(have[1:]), byName(want[1:])
	for _, row := range want[1:] {
		old, ok := haveRows[nameOf(row)]
		if !ok {
			found = append(found, fmt.Sprintf("the row %s is missing", nameOf(row)))
		}
		for i := 1; ok && i < len(row); i++ {
			if at := slices.Index(have[0], want[0][i]); at > 0 && old[at] != row[i] {
				found = append(found, fmt.Sprintf("%s on %s: the file says %q, the tree gives %q", nameOf(row), want[0][i], old[at], row[i]))
			}
		}
	}
	for _, row := range have[1:] {
		if wantRows[nameOf(row)] == nil {
			found = append(found, fmt.Sprintf("the row %s is no bundle", nameOf(row)))
		}
	}
	return found
}

func nameOf(row []string) string { return linkCell.ReplaceAllString(row[0], "$1") }

func byName(rows [][]string) map[string][]string {
	named := map[string][]string{}
	for _, row := range rows {
		named[nameOf(row)] = row
	}
	return named
}

// parseTable returns a table's rows, none shorter than its heading, and the words outside it.
// Without a rule below the first row, there is no table.
func parseTable(text string) (rows [][]string, words []string) {
	for line := range strings.Lines(text) {
		if !strings.Contains(line, "|") {
			words = append(words, strings.Fields(line)...)
			continue
		}
		row := strings.Split(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(line), "|"), "|"), "|")
		for i, cell := range row {
			row[i] = strings.Join(strings.Fields(cell), " ")
		}
		if len(rows) > 0 {
			row = append(row, make([]string, max(0, len(rows[0])-len(row)))...)
		}
		rows = append(rows, row)
	}
	if len(rows) < 2 || slices.ContainsFunc(rows[1], func(cell string) bool { return !ruleCell.MatchString(cell) }) {
		return nil, words
	}
	return slices.Delete(rows, 1, 2), words
}
