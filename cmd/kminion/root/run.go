package root

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"kmaster/internal/api/wire"
	"kmaster/internal/base/heap"
	"kmaster/internal/ui/cli"
	"kmaster/minion"
	"kmaster/minion/drift"
	"kmaster/minion/python"
	"kmaster/minion/store"
	"kmaster/minion/system/boot"
)

// runCommand returns `kminion run`.
func runCommand() *cobra.Command {
	daemon := minion.Daemon{Idle: heap.Releaser(), Machine: boot.Local{}}
	cmd := &cobra.Command{
		Use:   "run --master HOST:PORT",
		Short: "Run the daemon that takes jobs from a master",
		Long: "Enrol this node if need be, then stay connected to a master and run its jobs.\n" +
			"The token is needed once. In KMINION_TOKEN or a --config file, it stays out of the list of processes.",
		Example: "  kminion run --master master.example.com:4515 --token \"$TOKEN\" --id worker-1",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			daemon.Log = slog.Default()
			if err := store.Dir(daemon.DataDir).Check(); err != nil {
				return err
			}
			if os.Geteuid() != 0 && daemon.Root == "" {
				daemon.Log.Warn("kminion is not root, so states that change the system will fail: run it as root, or stage the node with --root")
			}
			return daemon.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&daemon.Masters, "master", nil, "`HOST:PORT` of a master; separate several with commas")
	flags.StringVar(&daemon.Token, "token", "", "join `token` from kmaster token create")
	flags.StringVar(&daemon.ID, "id", "", "this node's `name` (default: the host's full name; fixed at enrolment)")
	flags.StringVar(&daemon.DataDir, "data-dir", string(store.DefaultDir), "`folder` for the node's key, journal and cache")
	addRootFlag(cmd, &daemon.Root)
	flags.StringVar(&daemon.GrainsFile, "grains", "", "YAML or JSON `file` of extra grains, read again for each job")
	addPythonFlag(cmd, &daemon.Python)
	cli.AddChoice(flags, &daemon.Drift, "drift", "`mode` for when the node departs from its last successful apply", wire.DriftReport, wire.DriftRepair, wire.DriftOff)
	flags.DurationVar(&daemon.DriftInterval, "drift-interval", drift.DefaultInterval, "time between full checks, which find the drift that causes no event")
	flags.DurationVar(&daemon.MineInterval, "mine-interval", minion.DefaultMineInterval, "time between refreshes of what the node publishes in the mine")
	return cmd
}

func addRootFlag(cmd *cobra.Command, root *string) {
	cmd.Flags().StringVar(root, "root", "", "stage the node in this `folder`, and run nothing")
	cli.NeverEmpty(cmd, "root", "name a folder, or leave it out to change this machine itself")
}

func addPythonFlag(cmd *cobra.Command, interpreter *string) {
	cmd.Flags().StringVar(interpreter, "python", python.DefaultInterpreter, "the `program` that runs a tree's own Python; if it has Salt, Salt's modules fill kminion's gaps")
}
