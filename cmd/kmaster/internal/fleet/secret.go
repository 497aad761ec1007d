package fleet

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/salt/secret"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

func secretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "secret",
		Short:   "Encrypt values for the pillar",
		Example: "  kmaster secret encrypt < server.key",
	}
	cmd.AddCommand(secretEncryptCommand(), secretKeyCommand(), secretReencryptCommand())
	return cmd
}

func secretKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "key",
		Short:   "Print the cluster's public key, with which anyone can encrypt and nobody can decrypt",
		Example: "  kmaster secret key > recipient.txt",
		Args:    cobra.NoArgs,
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		recipient, err := master.SecretKey(cmd.Context())
		if err != nil {
			return err
		}
		return printResult(cmd, output, map[string]string{"recipient": recipient}, recipient)
	})
	return cmd
}

func secretEncryptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "encrypt",
		Short: "Turn a value on stdin into one line to paste as a pillar value",
		Long: `Encrypt a value so that only this cluster's masters can read it. The value does not leave this process.
A value of one line loses its final line break, such as echo adds. One of several lines is kept exactly.
A terminal does not show what is typed.`,
		Example: `  echo 'q8Zr4vTn2LxW' | kmaster secret encrypt
  kmaster secret encrypt --recipient "$(cat recipient.txt)" < server.key`,
		Args: cobra.ArbitraryArgs, // to refuse one without quoting it
	}
	output, config := cli.AddOutput(cmd), connect.AddFlags(cmd)
	key := cmd.Flags().String("recipient", "", "the public `key` that \"kmaster secret key\" prints, in place of asking a master")
	exact := cmd.Flags().Bool("exact", false, "keep the final line break of a one-line value too")
	cli.CommandLineOnly(cmd, "exact")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) > 0 {
			return cli.Usagef("give the value on stdin: an argument shows in the shell's history and the list of processes")
		}
		if *key == "" && !cmd.Flags().Changed("recipient") {
			if *key, err = fetchSecretKey(cmd, config); err != nil {
				return err
			}
		}
		recipient, err := secret.ParseRecipient(*key)
		if err != nil {
			return err
		}
		plain, err := console.ReadHidden(cmd.Context(), cmd.InOrStdin(), cmd.ErrOrStderr(), secret.MaxSize+len("\r\n")+1)
		if err != nil {
			return err
		}
		if !*exact {
			plain = withoutLineBreak(plain)
		}
		ciphertext, err := secret.Encrypt(recipient, plain)
		if err != nil {
			return err
		}
		return printResult(cmd, output, map[string]string{"ciphertext": ciphertext}, ciphertext)
	}
	return cmd
}

func fetchSecretKey(cmd *cobra.Command, config *client.Config) (string, error) {
	master, err := connect.Dial(cmd, config)
	if err != nil {
		return "", fmt.Errorf("%w; or pass --recipient, which needs no master", err)
	}
	defer master.Close()
	return master.SecretKey(cmd.Context())
}

// withoutLineBreak takes from one line of text what echo or an editor has added to it.
func withoutLineBreak(plain []byte) []byte {
	line, rest, _ := bytes.Cut(plain, []byte("\n"))
	if len(rest) > 0 || !utf8.Valid(plain) {
		return plain
	}
	if len(line) < len(plain) {
		line = bytes.TrimSuffix(line, []byte("\r"))
	}
	return bytes.TrimPrefix(line, []byte("\ufeff"))
}
