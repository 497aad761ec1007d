package fleet

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
)

// MastersCommand returns `kmaster masters`, with the given commands that work on a stopped master.
func MastersCommand(offline ...*cobra.Command) *cobra.Command {
	return withCompletion(listGroup("masters", "List, remove and recover masters", mastersListCommand, append(offline, mastersRemoveCommand())...))[0]
}

func mastersListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the masters, as one of them sees them; it needs no quorum",
		Example: "  kmaster masters list",
		Args:    cobra.NoArgs,
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		masters, err := master.ListMasters(cmd.Context())
		if err != nil {
			return err
		}
		defer warnOfVersions(cmd, masters)
		defer warnOfQuorum(cmd, masters)
		return listing[client.Master]{
			columns: []string{"ADDRESS", "ID", "LEADER", "VOTER", "REACHABLE", "VERSION"},
			row: func(m client.Master) []string {
				version := "-"
				if m.Version > 0 {
					version = strconv.Itoa(m.Version)
				}
				return []string{m.Address, m.ID, yesOrNo(m.Leader), yesOrNo(m.Voter), yesOrNo(m.Reachable), version}
			},
		}.print(cmd, output, masters)
	})
	return cmd
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

func warnOfVersions(cmd *cobra.Command, masters []client.Master) {
	if at := slices.IndexFunc(masters, func(m client.Master) bool { return m.Version > m.ClusterVersion }); at >= 0 {
		cli.Warn(cmd, fmt.Sprintf("the cluster is at version %d until every master has version %d and answers", masters[at].ClusterVersion, masters[at].Version))
	}
}

func warnOfQuorum(cmd *cobra.Command, masters []client.Master) {
	voters, reachable := 0, 0
	for _, m := range masters {
		if m.Voter {
			voters++
			if m.Reachable {
				reachable++
			}
		}
	}
	if voters == 0 {
		return // the master that answered is joining
	}
	if reachable <= voters/2 {
		cli.Warn(cmd, fmt.Sprintf("there is no quorum: %d of %d voters answer, and %d must", reachable, voters, voters/2+1))
	}
	if voters%2 == 0 {
		cli.Warn(cmd, fmt.Sprintf("%d voters survive no more failures than %d: add or remove one", voters, voters-1))
	}
}

func mastersRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove ID|ADDRESS",
		Short: "Take a master out of the cluster",
		Long: `Take a master out of the cluster, running or not. A running one stops.
It is refused if the others would have no quorum, or if the master may hold the only copy of a file.`,
		Example: "  kmaster masters remove master3.example.com:4515",
		Args:    cobra.ExactArgs(1),
	}
	force := cmd.Flags().Bool("force", false, "remove it even if it may hold the only copy of a file")
	cli.CommandLineOnly(cmd, "force")
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		id, err := master.RemoveMaster(cmd.Context(), args[0], *force)
		if err != nil {
			return err
		}
		return printResult(cmd, output, map[string]string{"removed": id}, "Removed "+id+".")
	})
	return cmd
}
