package fleet

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"filippo.io/age"
	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/backupkey"
	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the whole cluster to one encrypted file",
		Long: "Write the cluster's state, keys, revisions and results to one file, encrypted with age, for `kmaster restore`.\n" +
			"Whoever can decrypt it is root on every node. The file appears only when it is whole.",
		Example: "  kmaster backup cluster.age\n  kmaster backup cluster.age --passphrase-file /etc/kmaster/backup.pass\n" +
			"  kmaster backup cluster.age --recipient \"$(age-keygen -y backup.key)\"",
		Args: cobra.ExactArgs(1),
	}
	output, lock := cli.AddOutput(cmd), backupkey.AddLock(cmd)
	allowMissing := cmd.Flags().Bool("allow-missing", false, "leave out the files that no master has intact, rather than fail")
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		if err := checkBackupPath(args[0]); err != nil {
			return err
		}
		recipients, err := lock.Recipients()
		if err != nil {
			return err
		}
		if err := checkRecipients(cmd, master, recipients); err != nil {
			return err
		}
		made, err := master.Backup(cmd.Context(), args[0], *allowMissing, recipients...)
		if err != nil {
			return err
		}
		if made.Missing > 0 {
			cli.Warn(cmd, "the backup lacks "+console.Count(int(made.Missing), "file")+" that no master has intact")
		}
		return printResult(cmd, output, made, fmt.Sprintf("Wrote %s: %s, %s and %s.", args[0],
			console.Count(int(made.Nodes), "node"), console.Count(int(made.Revisions), "revision"), console.Count(int(made.Jobs), "job")))
	})
	return cmd
}

// checkRecipients refuses the key of the pillar's secrets, which looks like any other recipient.
func checkRecipients(cmd *cobra.Command, master *client.Client, recipients []age.Recipient) error {
	own, err := master.SecretKey(cmd.Context())
	if err != nil {
		return err
	}
	for _, recipient := range recipients {
		if key, ok := recipient.(*age.X25519Recipient); ok && key.String() == own {
			return errors.New("--recipient is the key of this cluster's secrets, whose private half is inside the backup, " +
				"so nobody could restore it: make a key with age-keygen, or use a passphrase")
		}
	}
	return nil
}

// checkBackupPath lets a backup replace nothing but an empty file or another backup.
func checkBackupPath(path string) error {
	if path == "-" {
		return cli.Usagef("a backup goes to a file, not to stdout")
	}
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		_, err = os.Stat(filepath.Dir(path))
		return err
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file: name the file to write", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info.Size() > 0 && !backupkey.IsEncrypted(bufio.NewReader(file)) {
		return fmt.Errorf("%s exists and is not a backup: name another file", path)
	}
	return nil
}
