package fleet

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// listing is how items of one kind are shown.
type listing[T any] struct {
	columns []string
	row     func(T) []string
	none    string // said on stderr in place of an empty table
}

func (l listing[T]) print(cmd *cobra.Command, output *cli.Output, items []T) error {
	if output.IsJSON() {
		return cli.WriteJSON(cmd.OutOrStdout(), items)
	}
	if len(items) == 0 {
		cli.Note(cmd, "%s", l.none)
		return nil
	}
	rows := [][]string{l.columns}
	for _, item := range items {
		rows = append(rows, l.row(item))
	}
	return printTable(cmd.OutOrStdout(), rows)
}

// printTable aligns rows. An empty cell shows as a dash, so that columns can be told apart by counting.
func printTable(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(console.Line(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// printResult prints v as JSON, or else one line of text.
func printResult(cmd *cobra.Command, output *cli.Output, v any, line string) error {
	if output.IsJSON() {
		return cli.WriteJSON(cmd.OutOrStdout(), v)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), console.Line(line))
	return err
}

func shortHash(hash string) string { return hash[:min(len(hash), 12)] }

func commitOf(git client.Git) string {
	if git.Dirty {
		return shortHash(git.Commit) + "-dirty"
	}
	return shortHash(git.Commit)
}
