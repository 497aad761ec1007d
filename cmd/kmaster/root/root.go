// Package root gathers the commands of kmaster, for the program and for its man pages.
package root

import (
	"github.com/spf13/cobra"

	"kmaster"
	"kmaster/cmd/kmaster/internal/diff"
	"kmaster/cmd/kmaster/internal/doc"
	"kmaster/cmd/kmaster/internal/fleet"
	"kmaster/cmd/kmaster/internal/lint"
	"kmaster/cmd/kmaster/internal/matrix"
	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/cmd/kmaster/internal/serve"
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
	root.AddCommand(serve.Command(), serve.RestoreCommand(), doc.Command())
	root.AddCommand(fleet.Commands()...)
	root.AddCommand(fleet.MastersCommand(serve.RecoverCommand()))
	root.AddCommand(offline.Commands(kmaster.Tree)...)
	root.AddCommand(diff.Command())
	root.AddCommand(matrix.Command())
	root.AddCommand(lint.Command())
	return root
}
