package fleet

import (
	"bufio"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/api/inventory"
	"kmaster/internal/ui/cli"
)

func nodesExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print an inventory for `kmaster diff --inventory`",
		Long: "Print each node's id, roles, provider and grains, and the answers that its templates got from the host in its\n" +
			"last apply. It holds no pillar, no output of a command and no content of a file, and only a hash of a call's arguments.",
		Example: "  kmaster nodes export > fleet.json",
		Args:    cobra.NoArgs,
	}
	cli.AddOutput(cmd) // both formats are JSON
	target := cmd.Flags().StringP("target", "t", "", "export only the nodes that match this compound `expression`")
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		nodes, err := master.Inventory(cmd.Context(), *target)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(cmd.OutOrStdout())
		if err := inventory.Write(out, nodes); err != nil {
			return err
		}
		return out.Flush()
	})
	return cmd
}
