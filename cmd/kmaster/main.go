// Kmaster is the configuration server and its command line.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"kmaster"
	"kmaster/internal/cli"
	"kmaster/internal/diffcmd"
	"kmaster/internal/lint"
	"kmaster/internal/matrix"
	"kmaster/internal/offline"
	"kmaster/internal/operator"
	"kmaster/minion/converge"
	"kmaster/minion/reference"
	"kmaster/server"
)

func main() {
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
	os.Exit(cli.Main(root, "KMASTER"))
}
