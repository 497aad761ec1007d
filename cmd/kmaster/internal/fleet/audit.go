package fleet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// The columns are fixed, since rows are printed as they arrive.
const (
	auditRow        = "%-19s  %-18s  %-14s  %-12s  %-12s  %-12s  %-16s  %s\n"
	auditShownNodes = 3
)

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show who did what, to which nodes, with which revision and git commit",
		Long:  "Show what users and the bearers of tokens did, oldest first. With -o json, each entry names all its nodes.",
		Example: `  kmaster audit --since 24h
  kmaster audit --user alice --node w1 --since 2026-03-01 --until 2026-04-01 -o json`,
		Args: cobra.NoArgs,
	}
	var query client.AuditQuery
	output, flags := cli.AddOutput(cmd), cmd.Flags()
	flags.StringVar(&query.User, "user", "", "only what the user of this `name` did, or the bearers of token:ID")
	flags.StringVar(&query.Node, "node", "", "only what was done to the node with this `ID`")
	since := flags.String("since", "", "only from this `time`: a local date, with or without a time of day, RFC 3339, or an age such as 24h")
	until := flags.String("until", "", "only before this `time`")
	cli.CommandLineOnly(cmd, "user", "node", "since", "until")
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) (err error) {
		query.User, query.Node = strings.TrimSpace(query.User), strings.TrimSpace(query.Node)
		if query.Since, err = parseTime("--since", *since); err != nil {
			return err
		}
		if query.Until, err = parseTime("--until", *until); err != nil {
			return err
		}
		if !query.Until.IsZero() && !query.Until.After(query.Since) {
			return cli.Usagef("--until must be later than --since")
		}
		return printAudit(cmd, master, query, output.IsJSON())
	})
	return cmd
}

func parseTime(flag, text string) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, nil
	}
	if age, err := time.ParseDuration(strings.ToLower(text)); err == nil && age >= 0 {
		return time.Now().Add(-age), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if parsed, err := time.ParseInLocation(layout, strings.ToUpper(text), time.Local); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, cli.Usagef("%s: %.40q is not a time such as 2026-03-01, '2026-03-01 14:30', 2026-03-01T14:30:00Z or 24h", flag, text)
}

func printAudit(cmd *cobra.Command, master *client.Client, query client.AuditQuery, asJSON bool) error {
	w, write, count := cmd.OutOrStdout(), writeAuditJSON, 0
	if !asJSON {
		write, query.MaxNodes = writeAuditRow, auditShownNodes
	}
	keptSince, err := master.Audit(cmd.Context(), query, func(entry client.AuditEntry) error {
		count++
		return write(w, entry, count == 1)
	})
	switch {
	case err != nil:
		return err // the list stays unclosed, so that a part cannot pass for the whole
	case asJSON && count == 0:
		_, err = fmt.Fprintln(w, "[]")
	case asJSON:
		_, err = fmt.Fprintln(w, "\n]")
	case count == 0:
		cli.Note(cmd, "No entries.")
	}
	if !keptSince.IsZero() {
		cli.Warn(cmd, "the audit log is full, and has dropped entries from before "+console.LocalTime(keptSince))
	}
	return err
}

func writeAuditJSON(w io.Writer, entry client.AuditEntry, first bool) error {
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	before := ","
	if first {
		before = "["
	}
	_, err = fmt.Fprintf(w, "%s\n%s", before, data)
	return err
}

func writeAuditRow(w io.Writer, entry client.AuditEntry, first bool) error {
	if first {
		fmt.Fprintf(w, auditRow, "TIME", "USER", "ACTION", "SUBJECT", "REVISION", "COMMIT", "NODES", "DETAIL")
	}
	nodes := strings.Join(entry.Nodes, ",")
	if more := entry.NodeCount - len(entry.Nodes); more > 0 {
		nodes += fmt.Sprintf(",+%d", more)
	}
	var cells []any
	for _, cell := range []string{console.LocalTime(entry.Time), entry.User, entry.Action, entry.Subject, shortHash(entry.Revision), commitOf(entry.Git), nodes, entry.Detail} {
		cells = append(cells, cmp.Or(console.Line(cell), "-"))
	}
	_, err := fmt.Fprintf(w, auditRow, cells...)
	return err
}
