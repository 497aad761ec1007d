// Package offline compiles a tree for profiles, which are imagined nodes, with no master, node or credentials.
// It holds `init` and `render`, and the flags that the other offline commands share.
package offline

import (
	"io/fs"

	"github.com/spf13/cobra"
)

// Commands returns `init`, which writes out shipped, and `render`.
func Commands(shipped fs.FS) []*cobra.Command {
	return []*cobra.Command{initCommand(shipped), renderCommand()}
}
