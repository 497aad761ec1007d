package fleet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/api/event"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// The columns are fixed, since rows are printed as they arrive.
const eventRow = "%-6s  %-19s  %-18s  %-12s  %s\n"

// maxShownData is how many characters of an event's data a row has.
const maxShownData = 200

func eventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Show what has happened to nodes, jobs and workflows, and what trees have sent",
		Long: "Show the cluster's events, oldest first. With -o json, each is an object on a line of its own.\n" +
			"An event's cursor is the same on every master: pass the last that you have handled to --since.",
		Example: `  kmaster events
  kmaster events --follow --type 'node/*'
  kmaster events --since 1042 -o json`,
		Args: cobra.NoArgs,
	}
	var query client.EventQuery
	output, flags := cli.AddOutput(cmd), cmd.Flags()
	flags.BoolVarP(&query.Follow, "follow", "f", false, "go on with new events until interrupted")
	flags.StringArrayVar(&query.Types, "type", nil, "only events whose type matches this `glob`; may be repeated")
	since := flags.String("since", "", "only what follows the event with this `cursor`")
	cli.CommandLineOnly(cmd, "follow", "type", "since")
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		if flags.Changed("since") {
			cursor, err := event.ParseCursor(strings.TrimSpace(*since))
			if err != nil {
				return cli.Usagef("--since: %v", err)
			}
			query.Since = &cursor
		}
		for _, glob := range query.Types {
			if err := event.CheckGlob(glob); err != nil {
				return cli.Usagef("--type: %v", err)
			}
		}
		return printEvents(cmd, master, query, output.IsJSON())
	})
	return cmd
}

func printEvents(cmd *cobra.Command, master *client.Client, query client.EventQuery, asJSON bool) error {
	w, count := cmd.OutOrStdout(), 0
	err := master.Events(cmd.Context(), query, func(e event.Document) error {
		count++
		if asJSON {
			return writeEventJSON(w, e)
		}
		return writeEventRow(w, e, count == 1)
	})
	switch {
	case query.Follow && cmd.Context().Err() != nil: // the only way to end it
		return nil //nolint:nilerr // so it is no failure
	case err == nil && count == 0 && !asJSON:
		cli.Note(cmd, "No events.")
	}
	return err
}

// writeEventJSON escapes the control characters that JSON allows too, since a terminal may act on them.
func writeEventJSON(w io.Writer, e event.Document) error {
	var encoded, line strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(e); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r > '~' && console.Line(string(r)) != string(r) {
			fmt.Fprintf(&line, `\u%04x`, r)
		} else {
			line.WriteRune(r)
		}
	}
	_, err := io.WriteString(w, line.String())
	return err
}

func writeEventRow(w io.Writer, e event.Document, first bool) error {
	if first {
		fmt.Fprintf(w, eventRow, "CURSOR", "TIME", "TYPE", "NODE", "DETAIL")
	}
	var cells []any
	for _, cell := range []string{e.Cursor, console.LocalTime(e.Time), e.Type, e.Node, describeEvent(e)} {
		cells = append(cells, cmp.Or(console.Line(cell), "-"))
	}
	_, err := fmt.Fprintf(w, eventRow, cells...)
	return err
}

func describeEvent(e event.Document) string {
	var words []string
	for _, field := range [][2]string{
		{"trigger", e.Trigger}, {"workflow", e.Workflow}, {"step", e.Step}, {"job", e.Job}, {"kind", e.Kind}, {"user", e.User}, {"status", e.Status},
	} {
		if strings.ContainsAny(field[1], ` "`) {
			words = append(words, fmt.Sprintf("%s=%q", field[0], field[1]))
		} else if field[1] != "" {
			words = append(words, field[0]+"="+field[1])
		}
	}
	for _, status := range slices.Sorted(maps.Keys(e.Nodes)) {
		words = append(words, fmt.Sprintf("%s=%d", status, e.Nodes[status]))
	}
	if e.Detail != "" {
		words = append(words, e.Detail)
	}
	switch data := []rune(string(e.Data)); {
	case e.DataWithheld:
		words = append(words, "(its data is private)")
	case len(data) > maxShownData:
		words = append(words, string(data[:maxShownData])+"...")
	case len(data) > len("{}"):
		words = append(words, string(data))
	}
	return strings.Join(words, " ")
}
