package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go collects when the heap has doubled. That costs a small heap a quarter of its process's time, and doubles a large
// one that is mostly connections or states that stay.
const (
	headroom     = 24 << 20
	largeHeap    = 256 << 20
	smallestHeap = 4 << 20 // as Go reckons
)

// paceCollector leaves alone a process whose user has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		setHeadroom(struct{}{})
	}
}

// setHeadroom runs again after each collection.
func setHeadroom(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), setHeadroom, struct{}{})
}

// growthPercent lets a heap grow by the headroom, or by half if that is more. A large one may grow by a quarter.
func growthPercent(live uint64) int {
	if live > largeHeap {
		return 25
	}
	return int(max(50, 100*headroom/max(smallestHeap, live)))
}
