package operator

import (
	"strconv"

	"github.com/spf13/cobra"

	"kmaster/internal/cli"
	"kmaster/internal/client"
)

func revisionsCommand() *cobra.Command {
	return listGroup("revisions", "List the uploaded revisions of the tree", revisionsListCommand)
}

func revisionsListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the uploaded revisions, newest first",
		Example: "  kmaster revisions\n  kmaster revisions -o json",
		Args:    cobra.NoArgs,
	}
	output := cli.AddOutput(cmd)
	connect(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		revisions, err := master.Revisions(cmd.Context())
		if err != nil {
			return err
		}
		return listing[client.Revision]{
			columns: []string{"REVISION", "CREATED", "USER", "COMMIT", "FILES", "FLEET"},
			row:     revisionRow,
			none:    "No revisions yet. `kmaster apply` uploads one.",
		}.print(cmd, output, revisions)
	})
	return cmd
}

func revisionRow(revision client.Revision) []string {
	commit, fleet := shortHash(revision.Commit), ""
	if revision.Dirty {
		commit += "-dirty"
	}
	if revision.FleetDefault {
		fleet = "default"
	} else if revision.Applied {
		fleet = "applied"
	}
	return []string{shortHash(revision.ID), localTime(revision.Created), revision.User, commit, strconv.Itoa(revision.Files), fleet}
}
