package heap

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"kmaster/internal/base/wait"
)

// ballastSize is the heap size below which a run does not collect.
const ballastSize = 24 << 20

func userHasTuned() bool { return os.Getenv("GOGC") != "" }

// Ballast spares a run the collections of a heap that is still tiny, which cost it a quarter of its time, until
// release is called. The block is never touched, so it takes no memory; it only raises the size at which the collector
// starts. It does nothing if GOGC is set.
func Ballast() (release func()) {
	if userHasTuned() {
		return func() {}
	}
	block := make([]byte, ballastSize)
	return func() { runtime.KeepAlive(block) }
}

// LimitGarbage is for a heap that is mostly connections that stay, which Go would let double before it collects. It
// follows the size of what is in use, until ctx ends. It returns at once if GOGC is set.
func LimitGarbage(ctx context.Context) {
	if userHasTuned() {
		return
	}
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
