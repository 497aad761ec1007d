package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/spf13/cobra"

	"kmaster/internal/base/wait"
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
		go limitGarbage(cmd.Context())
	default:
		*f = make([]byte, 24<<20)
	}
}

func (f *heapFloor) release() { runtime.KeepAlive(*f) }

// limitGarbage follows the size of what is in use, until ctx ends.
func limitGarbage(ctx context.Context) {
	used := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	for percent := 100; wait.Sleep(ctx, time.Second) == nil; {
		metrics.Read(used)
		if fitting := garbagePercent(used[0].Value.Uint64() + used[1].Value.Uint64()); fitting != percent {
			percent = fitting
			debug.SetGCPercent(percent)
		}
	}
}

// garbagePercent trades CPU for memory only where there is much to gain. Its lower bound keeps the collector's
// share of the CPU from growing with the fleet.
func garbagePercent(used uint64) int {
	const garbage, least, most = 80 << 20, 15, 100
	return int(min(max(100*garbage/(used+1), least), most))
}
