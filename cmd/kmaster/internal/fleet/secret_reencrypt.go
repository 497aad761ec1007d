package fleet

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/cmd/kmaster/internal/reencrypt"
	"kmaster/internal/api/client"
	"kmaster/internal/salt/tree"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// reencryption is `kmaster secret reencrypt`.
type reencryption struct {
	tree                   *tree.Options
	output                 *cli.Output
	dryRun, skipUnreadable bool
}

func secretReencryptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reencrypt [PATH...]",
		Short: "Encrypt a tree's values to the newest key, in place",
		Long: `Replace each encrypted value in the tree with one for the key that "kmaster keys rotate secrets" has made, and each
copy of an earlier public key with the new one. Nothing else in a file changes, and no value leaves the masters decrypted.
With paths, it takes those files and folders in place of the tree. With "-" it copies stdin to stdout.`,
		Example: `  kmaster secret reencrypt
  kmaster secret reencrypt ../other-checkout/pillar`,
	}
	r := &reencryption{tree: cli.AddTreeLocation(cmd), output: cli.AddOutput(cmd)}
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "list the files that would change, and change none")
	cmd.Flags().BoolVar(&r.skipUnreadable, "skip-unreadable", false, "leave alone the values that are damaged or for another cluster, in place of failing")
	connect.Run(cmd, r.run)
	return cmd
}

// treeHasSecrets reports whether there is a tree, and its pillar has encrypted values.
func treeHasSecrets(cmd *cobra.Command, options *tree.Options) (bool, error) {
	if _, err := tree.Open(*options); err != nil && len(options.Pillar)+len(options.States) == 0 && !cmd.Flags().Changed("tree") {
		return false, nil //nolint:nilerr // the command need not be run from a tree
	}
	files, err := reencrypt.InTree(*options)
	return len(reencrypt.Ciphertexts(slices.DeleteFunc(files, func(file reencrypt.File) bool { return !file.InPillar }))) > 0, err
}

func (r *reencryption) run(cmd *cobra.Command, master *client.Client, paths []string) error {
	files, err := r.read(cmd, paths)
	if err != nil {
		return err
	}
	result, err := master.Reencrypt(cmd.Context(), reencrypt.Ciphertexts(files))
	if err != nil {
		return err
	}
	changes, unreadable := reencrypt.Plan(files, result)
	if len(unreadable) > 0 && !r.skipUnreadable {
		return fmt.Errorf("%w\nNothing was changed. To re-encrypt the other values, pass --skip-unreadable", unreadable.Err())
	}
	for _, problem := range unreadable {
		cli.Warn(cmd, problem.Error())
	}
	if slices.Contains(paths, "-") {
		text := files[0].Text
		if len(changes) > 0 {
			text = changes[0].Text
		}
		_, err := io.WriteString(cmd.OutOrStdout(), text)
		return err
	}
	if !r.dryRun {
		if err = reencrypt.Write(changes); err == nil && len(paths) == 0 {
			err = master.FinishReencrypting(cmd.Context(), result.Recipient)
		}
		if err != nil {
			return err
		}
	}
	return r.print(cmd, changes, result.Recipient, len(unreadable))
}

func (r *reencryption) read(cmd *cobra.Command, paths []string) ([]reencrypt.File, error) {
	switch {
	case len(paths) == 0:
		return reencrypt.InTree(*r.tree)
	case !slices.Contains(paths, "-"):
		return reencrypt.InPaths(paths)
	case len(paths) > 1 || r.dryRun || r.output.IsJSON():
		return nil, cli.Usagef(`"-" copies stdin to stdout, so it goes with no other path, --dry-run or -o json`)
	}
	data, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), tree.MaxSourceSize+1))
	if len(data) > tree.MaxSourceSize {
		return nil, fmt.Errorf("stdin is past the size limit of %d MiB", tree.MaxSourceSize>>20)
	}
	return []reencrypt.File{reencrypt.Of("stdin", string(data))}, err
}

func (r *reencryption) print(cmd *cobra.Command, changes []reencrypt.Change, recipient string, unreadable int) error {
	values, lines := 0, []string{}
	for _, change := range changes {
		values += change.Values
		var parts []string
		if change.Values > 0 {
			parts = append(parts, console.Count(change.Values, "value"))
		}
		if change.PublicKeys > 0 {
			parts = append(parts, "the public key")
		}
		lines = append(lines, console.Line(change.Name)+": "+strings.Join(parts, " and "))
	}
	if r.output.IsJSON() {
		return cli.WriteJSON(cmd.OutOrStdout(), struct {
			Recipient  string             `json:"recipient"`
			DryRun     bool               `json:"dry_run"`
			Values     int                `json:"values"`
			Unreadable int                `json:"unreadable"`
			Files      []reencrypt.Change `json:"files"`
		}{recipient, r.dryRun, values, unreadable, append([]reencrypt.Change{}, changes...)})
	}
	switch {
	case r.dryRun:
		lines = append(lines, "Would re-encrypt "+console.Count(values, "value")+".")
	case values > 0:
		lines = append(lines, "Re-encrypted "+console.Count(values, "value")+". Commit the files and run `kmaster apply`; the rotation then ends by itself.")
	default:
		lines = append(lines, "No value is encrypted to the old key.")
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), strings.Join(lines, "\n"))
	return err
}
