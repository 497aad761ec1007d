package markup

import (
	"encoding/csv"
	"io"
	"strings"

	"kmaster/internal/ui/console"
)

// WriteCSV writes rows of text. A field that a spreadsheet would take for a formula gets an apostrophe before it.
func WriteCSV(w io.Writer, rows [][]string) error {
	safe := make([][]string, len(rows))
	for i, row := range rows {
		for _, field := range row {
			field = console.Line(field)
			if strings.IndexAny(strings.TrimSpace(field), "=+-@") == 0 {
				field = "'" + field
			}
			safe[i] = append(safe[i], field)
		}
	}
	return csv.NewWriter(w).WriteAll(safe)
}
