package operator

import (
	"github.com/spf13/cobra"

	"kmaster/internal/client"
)

// ConnectIf gives cmd the settings that reach a master, and makes run its work. The master is nil, and no
// credentials are needed, unless the flag behind wanted is set.
func ConnectIf(cmd *cobra.Command, wanted *bool, run func(cmd *cobra.Command, master *client.Client, args []string) error) {
	connect(cmd, run)
	connected := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *wanted {
			return connected(cmd, args)
		}
		return run(cmd, nil, args)
	}
}
