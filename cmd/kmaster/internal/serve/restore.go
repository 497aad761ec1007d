package serve

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/backupkey"
	"kmaster/internal/base/shellquote"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	"kmaster/server"
)

const afterRestore = `Next:
  1. Stop the old masters for good, and run: kmaster serve --data-dir %s
  2. Remove again the nodes, users and tokens that were removed or revoked after the backup.
  3. Run kmaster apply with the current tree. Until then no node is caught up, and no certificate of its states renewed.
`

// restored is the result of `kmaster restore`.
type restored struct {
	Taken     time.Time `json:"taken"`
	Nodes     int64     `json:"nodes"`
	Revisions int64     `json:"revisions"`
	Jobs      int64     `json:"jobs"`
	Missing   int64     `json:"missing"`
	Cancelled []string  `json:"cancelled"`
}

// RestoreCommand returns `kmaster restore`.
func RestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE --data-dir DIR",
		Short: "Make a master's data folder from a backup",
		Long: "Make the data folder of a lone master from a file that `kmaster backup` wrote. It contacts no master.\n" +
			"Nodes and users keep their credentials. The jobs that were open are cancelled.",
		Example: "  kmaster restore cluster.age --data-dir /var/lib/kmaster\n  kmaster restore cluster.age --data-dir /var/lib/kmaster --identity backup.key",
		Args:    cobra.ExactArgs(1),
	}
	output, key := cli.AddOutput(cmd), backupkey.AddKey(cmd)
	dir := cmd.Flags().String("data-dir", "", "new or empty `folder` for the master (required)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := restore(cmd.Context(), args[0], key, *dir)
		if err != nil {
			return fmt.Errorf("cannot restore %s: %w", args[0], err)
		}
		if r.Missing > 0 {
			cli.Warn(cmd, "the backup was made without "+console.Count(int(r.Missing), "file"))
		}
		if output.IsJSON() {
			return cli.WriteJSON(cmd.OutOrStdout(), r)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Restored the backup of %s: %s, %s and %s, %d of them cancelled.\n"+afterRestore,
			r.Taken.Format(time.RFC3339), console.Count(int(r.Nodes), "node"), console.Count(int(r.Revisions), "revision"),
			console.Count(int(r.Jobs), "job"), len(r.Cancelled), console.Line(shellquote.Quote(*dir)))
		return err
	}
	return cmd
}

func restore(ctx context.Context, path string, key *backupkey.Key, dir string) (restored, error) {
	file, err := os.Open(path)
	if err != nil {
		return restored{}, err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	c, err := server.Restore(dir, func() (io.Reader, error) { return key.Decrypt(file) })
	if err != nil {
		return restored{}, cmp.Or(ctx.Err(), err)
	}
	return restored{
		Taken: c.Taken.UTC(), Nodes: c.Summary.Nodes, Revisions: c.Summary.Revisions, Jobs: c.Summary.Jobs, Missing: c.Summary.Missing,
		Cancelled: append([]string{}, c.Cancelled...),
	}, nil
}
