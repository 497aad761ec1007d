package budget

import (
	"runtime"
	"runtime/metrics"
)

const (
	inUse     = "/memory/classes/heap/objects:bytes"
	live      = "/gc/heap/live:bytes"
	allocated = "/gc/heap/allocs:bytes"

	// heapSlack is by how much the heap may pass the pool's limit. Go alone would let garbage double it.
	heapSlack = 64 << 20
)

func heapBytes(name string) int {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// Allocated returns the bytes that the process has ever taken. Its growth bounds what a library has taken meanwhile.
func Allocated() int { return heapBytes(allocated) }

// checkHeap compares with the real heap, which also has garbage, and whatever the meters have missed.
func (m *Meter) checkHeap() {
	if m.heap == 0 {
		m.heap = max(1, min(heapBytes(live), heapBytes(inUse))-m.pool.Held())
	}
	ceiling := m.heap + m.pool.limits.Total + heapSlack
	garbage := max(2*heapSlack, m.heap/4)
	if heapBytes(inUse) <= min(ceiling, max(m.heap+m.pool.Held(), m.live)+garbage) {
		return
	}
	runtime.GC()
	m.sweep()
	m.live = heapBytes(live)
	if m.live <= ceiling-heapSlack/2 {
		return
	}
	// Only an evaluation that runs alone is known to be the cause.
	if m.pool.evictSuspects(m) {
		m.outOfMemory()
	}
}
