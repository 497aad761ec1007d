package heap

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	idleAfter = 2 * time.Second
	// A heap with up to this much to scan is collected in milliseconds.
	smallHeap = 32 << 20
)

// Releaser returns the function to call whenever a piece of work ends. Once the work has stopped, spare memory goes
// back to the system. Go alone takes minutes to do that.
func Releaser() func() {
	var r releaser
	timer := time.AfterFunc(idleAfter, r.release)
	return func() { timer.Reset(idleAfter) }
}

type releaser struct {
	allocated atomic.Uint64 // by the last release
}

// release lets a large heap gather its own size in garbage first, so that a small call does not cost a whole collection.
func (r *releaser) release() {
	heap := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	allocated, scanned := heap[0].Value.Uint64(), heap[1].Value.Uint64()
	if scanned > smallHeap && allocated-r.allocated.Load() < scanned {
		return
	}
	r.allocated.Store(allocated)
	runtime.GC() // a sync.Pool lets go only at the second collection
	debug.FreeOSMemory()
}
