package fleet

import (
	"strconv"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

func revisionsCommand() *cobra.Command {
	return listGroup("revisions", "List the uploaded revisions of the tree", revisionsListCommand)
}

func revisionsListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the revisions, newest first, with when each was last applied and how many nodes have it",
		Example: "  kmaster revisions list\n  kmaster revisions list -o json",
		Args:    cobra.NoArgs,
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		revisions, err := master.Revisions(cmd.Context())
		if err != nil {
			return err
		}
		return listing[client.Revision]{
			columns: []string{"REVISION", "CREATED", "USER", "COMMIT", "FILES", "APPLIED", "BY", "NODES", "FLEET"},
			row:     revisionRow,
			none:    "No revisions yet. `kmaster apply` uploads one.",
		}.print(cmd, output, revisions)
	})
	return cmd
}

func revisionRow(revision client.Revision) []string {
	applied, fleet := "", ""
	switch {
	case revision.FleetDefault:
		fleet = "default"
	case revision.PreviousDefault:
		fleet = "previous"
	case revision.Applied:
		fleet = "applied"
	}
	if !revision.AppliedAt.IsZero() {
		applied = console.LocalTime(revision.AppliedAt)
	}
	if revision.WithSet {
		applied += " with --set"
	}
	return []string{
		shortHash(revision.ID), console.LocalTime(revision.Created), revision.User, commitOf(revision.Git), strconv.Itoa(revision.Files),
		applied, revision.AppliedBy, strconv.Itoa(revision.Nodes), fleet,
	}
}
