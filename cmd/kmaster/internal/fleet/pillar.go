package fleet

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// pillarCommand asks the master only for the node's grains. So it shows nothing that the caller's own tree and
// `kmaster nodes show` do not, and no secret is ever decrypted for it.
func pillarCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pillar ID [KEY]",
		Short: "Show the pillar that a node would get from the tree",
		Long: `Show the pillar that a node would get from the tree, or the part under a key such as a:b. Secrets are masked.
For the pillar that the node has now, use ` + "`kmaster call --target ID pillar.items`.",
		Example: "  kmaster pillar web1\n  kmaster pillar web1 nginx:workers --set nginx:workers=8",
		Args:    cobra.RangeArgs(1, 2),
	}
	tree, output := cli.AddTreeFlags(cmd), cli.AddOutput(cmd, cli.Text, cli.JSON)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		files, err := tree.OpenTree()
		if err != nil {
			return err
		}
		_, grains, err := master.Node(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		data, err := pillar.Compile(cmd.Context(), files, grains, tree.Set, render.NewCache())
		if err != nil {
			return err
		}
		shown := maskPillar(data)
		if len(args) > 1 {
			var found bool
			if shown, found = value.Traverse(shown, args[1], ":"); !found {
				return fmt.Errorf("the pillar of %s has no key %q", args[0], args[1])
			}
		}
		return printPillar(cmd, shown, output.IsJSON())
	})
	return cmd
}

// maskPillar masks each secret, and its text wherever else the pillar has it.
func maskPillar(data *value.Dict) value.Value {
	mask := value.MaskOf(data)
	return value.MapScalars(data, func(scalar value.Value) value.Value {
		if _, isSecret := scalar.(value.Secret); isSecret {
			return value.Masked
		}
		if text := value.Str(scalar); mask.Text(text) != text {
			return mask.Text(text)
		}
		return scalar
	})
}

func printPillar(cmd *cobra.Command, shown value.Value, asJSON bool) (err error) {
	text := value.Str(shown)
	switch shown.(type) {
	case *value.Dict, *value.List:
		text, err = codec.YAML(shown, codec.YAMLOptions{Width: -1})
	}
	if asJSON {
		text, err = codec.JSON(shown, codec.JSONOptions{Indent: 2, ASCII: true})
	}
	if err == nil {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), console.Text(strings.TrimSuffix(text, "\n")))
	}
	return err
}
