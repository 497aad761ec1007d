package cli

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

const steadyHeapAnnotation = "steady-heap"

// SteadyHeap marks a command whose heap is mostly connections that stay. Go would let that double before it collects.
func SteadyHeap(cmd *cobra.Command) *cobra.Command {
	annotate(cmd, steadyHeapAnnotation, "true")
	return cmd
}

// heapFloor spares a run the collections of a heap that is still tiny, which cost it a quarter of its time.
// The block is never touched, so it takes no memory; it only raises the size at which the collector starts.
type heapFloor []byte

// pace leaves alone a process whose user has set GOGC.
func (f *heapFloor) pace(cmd *cobra.Command) {
	switch {
	case os.Getenv("GOGC") != "":
	case cmd.Annotations[steadyHeapAnnotation] != "":
		debug.SetGCPercent(50)
	default:
		*f = make([]byte, 24<<20)
	}
}

func (f *heapFloor) release() { runtime.KeepAlive(*f) }
