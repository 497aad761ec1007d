package offline

import (
	"io/fs"

	"github.com/spf13/cobra"

	"kmaster/internal/staging"
)

// Commands returns `init`, which writes out shipped, and `render`.
func Commands(shipped fs.FS, stage staging.Func) []*cobra.Command {
	return []*cobra.Command{initCommand(shipped), renderCommand(stage)}
}
