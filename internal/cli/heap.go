package cli

import (
	"runtime"

	"github.com/spf13/cobra"
)

const daemonAnnotation = "daemon"

// Daemon marks a command that runs for long, and so should keep its heap small.
func Daemon(cmd *cobra.Command) *cobra.Command {
	annotate(cmd, daemonAnnotation, "true")
	return cmd
}

// heapFloor spares a short command the collections of a heap that is still tiny, which cost it a fifth of its time.
// The block is never touched, so it takes no memory; it only raises the size at which the collector starts.
type heapFloor []byte

func (f *heapFloor) raise(cmd *cobra.Command) {
	if cmd.Annotations[daemonAnnotation] == "" {
		*f = make([]byte, 24<<20)
	}
}

func (f *heapFloor) release() { runtime.KeepAlive(*f) }
