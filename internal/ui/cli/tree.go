package cli

import (
	"github.com/spf13/cobra"

	"kmaster/internal/salt/tree"
)

// TreeFlags says where the tree is, and which pillar values to override.
type TreeFlags struct {
	tree.Options
	Set []string // each of the form a:b=value

	cmd *cobra.Command
}

// AddTreeFlags adds --tree, --states, --pillar and --set to cmd.
func AddTreeFlags(cmd *cobra.Command) *TreeFlags {
	chosen := &TreeFlags{cmd: cmd}
	addTreeLocation(cmd, &chosen.Options)
	cmd.Flags().StringArrayVar(&chosen.Set, "set", nil, "override a pillar key, as `a:b=value` (repeatable)")
	return chosen
}

// AddTreeLocation adds --tree, --states and --pillar to a command that renders nothing.
func AddTreeLocation(cmd *cobra.Command) *tree.Options {
	chosen := &tree.Options{}
	addTreeLocation(cmd, chosen)
	return chosen
}

func addTreeLocation(cmd *cobra.Command, chosen *tree.Options) {
	flags := cmd.Flags()
	flags.StringVar(&chosen.Dir, "tree", ".", "`folder` with top.sls.yaml, states/ and pillar/, or a Salt checkout")
	flags.StringArrayVar(&chosen.States, "states", nil, "`folder` of state files, in place of the tree's (repeatable; the first match wins)")
	flags.StringArrayVar(&chosen.Pillar, "pillar", nil, "`path` of a pillar folder (repeatable; the first match wins), or of one YAML or JSON file that is the whole pillar")
}

// OpenTree opens the tree. It warns if --states has put the working folder's pillar or settings aside.
func (f *TreeFlags) OpenTree() (*tree.Tree, error) {
	opened, err := tree.Open(f.Options)
	if err == nil && opened.PillarLeftOut {
		Warn(f.cmd, "the pillar in this folder is not used, as --states does not name this tree's states; add them with --states too, or pass --pillar pillar")
	}
	if err == nil && opened.SettingsLeftOut {
		Warn(f.cmd, "the top.sls.yaml in this folder is not used, as --states does not name this tree's states; move it next to top.sls, or name this folder with --tree")
	}
	return opened, err
}
