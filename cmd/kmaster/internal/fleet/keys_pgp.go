package fleet

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
)

// maxKeyInput is more than a master takes, which then names its limit.
const maxKeyInput = 1 << 20

func keysImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Give the masters the private PGP key of a pillar that uses #!yaml|gpg",
		Long: `Read one private OpenPGP key without a passphrase, from a file or stdin. The masters keep it sealed, and decrypt
the pillar's PGP messages with it. No command gives it back.`,
		Example: "  gpg --homedir /etc/salt/gpgkeys --armor --export-secret-keys | kmaster keys import",
		Args:    cobra.MaximumNArgs(1),
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		input := cmd.InOrStdin()
		if len(args) > 0 && args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			input = file
		}
		key, err := io.ReadAll(io.LimitReader(input, maxKeyInput))
		if err != nil {
			return err
		}
		fingerprint, err := master.ImportPGPKey(cmd.Context(), key)
		if err != nil {
			return err
		}
		return printResult(cmd, output, map[string]string{"fingerprint": fingerprint}, "Imported the PGP key "+fingerprint+".")
	})
	return cmd
}

func keysRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove FINGERPRINT",
		Short:   "Delete an imported PGP key",
		Long:    "Delete an imported PGP key. A node whose pillar still has a message for it fails its next apply.",
		Example: "  kmaster keys remove 3C1F0E6B5A8D47E29B60C4D17F25A9E08B3D6C41",
		Args:    cobra.ExactArgs(1),
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		if err := master.RemovePGPKey(cmd.Context(), args[0]); err != nil {
			return err
		}
		return printResult(cmd, output, map[string]string{"fingerprint": args[0]}, "Removed the PGP key "+args[0]+".")
	})
	return cmd
}
