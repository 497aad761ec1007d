package server

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"kmaster/internal/cli"
	"kmaster/internal/console"
	"kmaster/internal/datadir"
	"kmaster/server/store"
)

// RecoverCommand returns `kmaster masters recover`.
func RecoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover --data-dir DIR",
		Short: "Make a stopped master the only one, after the quorum is lost for good",
		Long: `Make the stopped master in DIR the only member of its cluster. Run it on one survivor, with every master stopped.
Changes that had not reached that master are lost. The others are removed, and must join anew with empty folders.`,
		Example: "  kmaster masters recover --data-dir /var/lib/kmaster",
		Args:    cobra.NoArgs,
	}
	dataDir := cmd.Flags().String("data-dir", "", "the survivor's data `folder` (required)")
	output := cli.AddOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dropped, err := recoverMaster(*dataDir, slog.Default())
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

func recoverMaster(dataDir string, log *slog.Logger) ([]store.Master, error) {
	dir := filepath.Join(dataDir, "raft")
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && dataDir != "" {
		return nil, fmt.Errorf("%s is not a master's data folder: pass the --data-dir that `kmaster serve` had", dataDir)
	}
	lock, err := datadir.Open(dataDir, "kmaster", dataVersion)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	return store.Recover(dir, log)
}
