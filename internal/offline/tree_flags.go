package offline

import (
	"github.com/spf13/cobra"

	"kmaster/internal/top"
)

// TreeFlags are the tree's flags, --calls and --matrix, for the offline commands of other packages.
type TreeFlags struct{ *treeFlags }

// AddTreeFlags adds them to cmd.
func AddTreeFlags(cmd *cobra.Command) *TreeFlags { return &TreeFlags{addTreeFlags(cmd)} }

// Open reads the tree and its matrix.
func (f *TreeFlags) Open() (Compiler, top.Matrix, error) { return f.open() }
