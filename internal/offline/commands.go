package offline

import (
	"context"
	"io/fs"

	"github.com/spf13/cobra"

	"kmaster/internal/render"
	"kmaster/internal/sls"
)

// FileText returns the text that chunks would leave at path. The state functions supply it.
type FileText func(ctx context.Context, r *render.Renderer, chunks []*sls.Chunk, path string) ([]byte, error)

// Commands returns `init`, which writes out shipped, and `render`.
func Commands(shipped fs.FS, fileText FileText) []*cobra.Command {
	return []*cobra.Command{initCommand(shipped), renderCommand(fileText)}
}
