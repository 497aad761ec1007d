// Package root gathers the commands of kmaster, for the program and for its man pages.
package root

import (
	"github.com/spf13/cobra"

	"kmaster"
	"kmaster/internal/diffcmd"
	"kmaster/internal/lint"
	"kmaster/internal/matrix"
	"kmaster/internal/offline"
	"kmaster/internal/operator"
	"kmaster/minion/converge"
	"kmaster/minion/reference"
	"kmaster/server"
)

// EnvPrefix starts the names of the variables that hold settings.
const EnvPrefix = "KMASTER"

// Command returns `kmaster`.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "kmaster",
		Short: "Converge a fleet of Linux nodes to a tree of Salt states",
		Long: `kmaster converges a fleet of Linux nodes to a tree of Salt states.

Settings come from flags, then from KMASTER_* variables, then from the --config file.`,
		Example: `  kmaster init tree && cd tree
  kmaster serve --data-dir ~/master &
  export KMASTER_CONFIG=~/master/admin.yaml
  kmaster token create --role node --provider gce    # for kminion run --token
  kmaster apply --dry-run`,
	}
	root.AddCommand(server.ServeCommand(), server.RestoreCommand(), reference.Command())
	root.AddCommand(operator.Commands()...)
	root.AddCommand(operator.MastersCommand(server.RecoverCommand()))
	root.AddCommand(offline.Commands(kmaster.Tree, converge.Stage)...)
	root.AddCommand(diffcmd.Command(converge.Stage))
	root.AddCommand(matrix.Command(converge.Stage))
	root.AddCommand(lint.Command(converge.Stage, converge.Abilities()))
	return root
}
