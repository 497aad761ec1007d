// Kminion is the daemon that converges one node.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"kmaster/internal/cli"
	"kmaster/minion"
)

func main() {
	root := &cobra.Command{
		Use:   "kminion",
		Short: "Converge this node, for a master or by itself",
		Long: `kminion converges this node to a tree of Salt states, for a master or by itself.

Settings come from flags, then from KMINION_* variables, then from the --config file.`,
		Example: `  kminion run --master 10.0.0.1:4515 --token "$TOKEN" --id w1 --data-dir /var/lib/kminion
  kminion apply --tree . --data-dir /var/lib/kminion --dry-run`,
	}
	root.AddCommand(minion.RunCommand())
	root.AddCommand(minion.ApplyCommand())
	os.Exit(cli.Main(root, "KMINION"))
}
