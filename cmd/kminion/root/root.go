// Package root has the commands of kminion, for the program and for its man pages.
package root

import (
	"github.com/spf13/cobra"
)

// EnvPrefix starts the names of the variables that hold settings.
const EnvPrefix = "KMINION"

// Command returns `kminion`.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "kminion",
		Short: "Converge this node, for a master or by itself",
		Long: `kminion converges this node to a tree of Salt states, for a master or by itself.

Settings come from flags, then from KMINION_* variables, then from the --config file.`,
		Example: `  kminion run --master 10.0.0.1:4515 --token "$TOKEN" --id w1 --data-dir /var/lib/kminion
  kminion apply --tree . --data-dir /var/lib/kminion --dry-run`,
	}
	root.AddCommand(runCommand(), applyCommand(), callCommand())
	return root
}
