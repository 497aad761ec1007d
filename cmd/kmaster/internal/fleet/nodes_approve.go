package fleet

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
)

func nodesApproveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve ID...",
		Short: "Vouch for the IDs that nodes have chosen",
		Long: `Vouch that each machine is the one that its ID names. It then gets the secrets, certificates and shared keys that go by ID.
A node whose token had --id needs no approval. One that follows the fleet default and has not reached it tries again.`,
		Example: "  kmaster nodes approve db1 db2",
		Args:    cobra.MinimumNArgs(1),
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, ids []string) error {
		// A misspelt ID stops the command before it has approved any.
		for i := range ids {
			ids[i] = strings.TrimSpace(ids[i])
			if _, _, err := master.Node(cmd.Context(), ids[i]); err != nil {
				return err
			}
		}
		for _, id := range ids {
			if _, err := master.ApproveNode(cmd.Context(), id); err != nil {
				return err
			}
		}
		return printResult(cmd, output, map[string][]string{"approved": ids}, "Approved "+strings.Join(ids, ", ")+".")
	})
	return cmd
}

// noteUnvouched is no warning: such nodes lack nothing unless the tree selects a secret by ID.
func noteUnvouched(cmd *cobra.Command, nodes []client.Node) {
	const shown = 10
	var ids []string
	for _, node := range nodes {
		if !node.Vouched {
			ids = append(ids, node.ID)
		}
	}
	if len(ids) > shown {
		ids = append(ids[:shown], fmt.Sprintf("and %d more (see -o json)", len(ids)-shown))
	}
	if len(ids) > 0 {
		cmd.PrintErrf("Not vouched for: %s. A secret that goes by ID needs `kmaster nodes approve ID` first.\n", strings.Join(ids, ", "))
	}
}
