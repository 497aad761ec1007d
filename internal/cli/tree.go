package cli

import (
	"github.com/spf13/cobra"

	"kmaster/internal/tree"
)

// TreeFlags says where the tree is, and which pillar values to override.
type TreeFlags struct {
	tree.Options
	Set []string // each of the form a:b=value
}

// AddTreeFlags adds --tree, --states, --pillar and --set to cmd.
func AddTreeFlags(cmd *cobra.Command) *TreeFlags {
	chosen, flags := &TreeFlags{}, cmd.Flags()
	flags.StringVar(&chosen.Dir, "tree", ".", "`folder` with top.sls.yaml, states/ and pillar/, or a Salt checkout")
	flags.StringArrayVar(&chosen.States, "states", nil, "`folder` of state files, in place of the tree's (repeatable; the first match wins)")
	flags.StringVar(&chosen.Pillar, "pillar", "", "`path` of a pillar folder, or of one YAML or JSON file that is the whole pillar")
	flags.StringArrayVar(&chosen.Set, "set", nil, "override a pillar key, as `a:b=value` (repeatable)")
	return chosen
}
