package enrol

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	textencoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"kmaster/internal/base/diag"
)

const (
	maxFile     = 4 << 20
	maxProblems = 50
	columnNames = "host, roles, id, provider, user, port and notes"
)

// columns gives the column that each heading stands for, once that has only its letters, in lower case.
var columns = map[string]string{
	"host": "host", "hosts": "host", "hostname": "host", "roles": "roles", "role": "roles", "id": "id", "nodeid": "id", "minionid": "id",
	"provider": "provider", "user": "user", "port": "port", "notes": "notes", "note": "notes", "comment": "notes", "comments": "notes",
	"remarks": "notes", "description": "notes",
}

// row is a record of the file that is not empty.
type row struct {
	pos   diag.Pos
	cells []string
}

// ReadCSV reads hosts from a file with a header. The error is a diag.List.
func ReadCSV(name string, file io.Reader) ([]Host, error) {
	whole := diag.Pos{File: name}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, textencoding.BOMOverride(textencoding.UTF8.NewDecoder())), maxFile+1))
	if err != nil {
		return nil, diag.List{diag.At(whole, "%w", err)}
	} else if len(data) > maxFile {
		return nil, diag.List{diag.At(whole, "the file is past the size limit of %d MiB", maxFile>>20)}
	}
	lines := strings.SplitAfter(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n")
	first, separator, err := findHeader(name, lines)
	if err != nil {
		return nil, err
	}
	rows, err := readRows(diag.Pos{File: name, Line: first}, strings.Join(lines[first:], ""), separator)
	if err != nil {
		return nil, err
	}
	header, problems := readHeader(rows[0])
	if len(problems) > 0 {
		return nil, problems
	} else if len(rows) == 1 {
		return nil, diag.List{diag.At(rows[0].pos, "there is no host below the header")}
	}
	var hosts []Host
	for _, r := range rows[1:] {
		host, err := r.host(header)
		if err != nil && len(problems) < maxProblems {
			problems = append(problems, diag.At(r.pos, "%w", err))
		}
		hosts = append(hosts, host)
	}
	return hosts, problems.Err()
}

// findHeader returns the index of the header's line, and the separator that it has. It passes over a title, but no host.
func findHeader(name string, lines []string) (int, rune, error) {
	const lookedAt = 100
	pos := diag.Pos{File: name}
	for i, line := range lines[:min(len(lines), lookedAt)] {
		for _, separator := range ",;\t|" {
			rows, _ := readRows(pos, line, separator) // a line that is no CSV is no header
			if len(rows) > 0 && slices.ContainsFunc(rows[0].cells, func(cell string) bool { return columnOf(cell) == "host" }) {
				return i, separator, nil
			}
		}
		cells := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(",;\t|\"\n", r) })
		if len(cells) == 0 {
			continue
		}
		if _, err := ParseHost(cells[0]); err == nil {
			pos.Line = i + 1
			break
		}
	}
	return 0, 0, diag.List{diag.At(pos, "expected a header with the column host, such as host,roles; the columns are %s", columnNames)}
}

// readRows leaves out comments and empty rows. The text starts on the line after that of above.
func readRows(above diag.Pos, text string, separator rune) (rows []row, _ error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.Comment, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, '#', -1, separator != '\t'
	for pos := above; len(rows) <= maxHosts+1; {
		cells, err := reader.Read()
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			pos.Line = above.Line + fault.StartLine
			return nil, diag.List{diag.At(pos, "%w", fault.Err)}
		} else if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if line, _ := reader.FieldPos(0); cmp.Or(cells...) != "" {
			pos.Line = above.Line + line
			rows = append(rows, row{pos, cells})
		}
	}
	return rows, nil
}

func columnOf(heading string) string {
	return columns[strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, heading)]
}

func readHeader(r row) (header []string, problems diag.List) {
	for _, heading := range r.cells {
		column := columnOf(heading)
		switch {
		case heading == "" || column == "notes" || len(problems) >= maxProblems:
		case column == "":
			problems = append(problems, diag.At(r.pos, "unknown column %.80q; the columns are %s, which may head any that are not to be read", heading, columnNames))
		case slices.Contains(header, column):
			problems = append(problems, diag.At(r.pos, "the column %s is there twice", column))
		}
		header = append(header, column)
	}
	return header, problems
}

func (r row) host(header []string) (Host, error) {
	cells := map[string]string{}
	for i, cell := range r.cells {
		if i < len(header) && header[i] != "" {
			cells[header[i]] = cell
		} else if cell != "" {
			return Host{}, fmt.Errorf("%.80q is in a column with no heading; put spaces between several roles", cell)
		}
	}
	if cells["host"] == "" {
		return Host{}, errors.New("this row has no host")
	}
	h, err := ParseHost(cells["host"])
	if err != nil {
		return h, err
	}
	if h.User != "" && cmp.Or(cells["user"], h.User) != h.User || h.Port != "" && cmp.Or(cells["port"], h.Port) != h.Port {
		return h, fmt.Errorf("%.80q has another user or port than its own column", cells["host"])
	}
	h.User, h.Port, h.ID, h.Provider, h.Pos = cmp.Or(h.User, cells["user"]), cmp.Or(h.Port, cells["port"]), cells["id"], cells["provider"], r.pos
	h.Roles = strings.FieldsFunc(cells["roles"], func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;|", r) })
	return h, nil
}
