package serve

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"kmaster/internal/base/shellquote"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	"kmaster/server"
)

// RecoverCommand returns `kmaster masters recover`.
func RecoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover --data-dir DIR",
		Short: "Make a stopped master the only one, after the quorum is lost for good",
		Long: `Make the stopped master in DIR the only member of its cluster. Run it on one survivor, with every master stopped.
Changes that had not reached that master are lost. The others are removed, and must join anew with empty folders.

With --from-snapshot, a master whose Raft log is damaged goes back to its last whole snapshot, as if that were a backup.`,
		Example: "  kmaster masters recover --data-dir /var/lib/kmaster",
		Args:    cobra.NoArgs,
	}
	dataDir := cmd.Flags().String("data-dir", "", "the survivor's data `folder` (required)")
	fromSnapshot := cmd.Flags().Bool("from-snapshot", false, "give up a damaged log, and all that came after the last whole snapshot")
	cli.CommandLineOnly(cmd, "from-snapshot")
	output := cli.AddOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *fromSnapshot {
			return salvage(cmd, output, *dataDir)
		}
		dropped, err := server.Recover(*dataDir, slog.Default())
		if err != nil {
			return err
		}
		ids, text := []string{}, ""
		for _, m := range dropped {
			ids, text = append(ids, m.ID), text+console.Line(fmt.Sprintf("Removed %s at %s.", m.ID, m.Address))+"\n"
		}
		if output.IsJSON() {
			return cli.WriteJSON(cmd.OutOrStdout(), map[string][]string{"removed": ids})
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), text+"This master is now the whole cluster: start it with `kmaster serve`, and let others join.")
		return err
	}
	return cmd
}

func salvage(cmd *cobra.Command, output *cli.Output, dataDir string) error {
	done, err := server.Salvage(dataDir, slog.Default())
	if err != nil {
		return err
	}
	if output.IsJSON() {
		return cli.WriteJSON(cmd.OutOrStdout(), done)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Went back to the snapshot of %s, and cancelled %s. The damaged files are in %s.\n"+afterRestore,
		done.Taken.Format(time.RFC3339), console.Count(len(done.Cancelled), "open job"), console.Line(done.Damaged), console.Line(shellquote.Quote(dataDir)))
	return err
}
