package heap

import (
	"runtime"
	"sync"
	"testing"
)

func TestALargeHeapIsReleasedOnlyAfterMuchWork(t *testing.T) {
	const size = 64 << 20
	var r releaser
	var pool sync.Pool
	var first, second runtime.MemStats
	live := make([]*byte, size/8)
	pool.Put(new([size]byte))
	r.release()
	runtime.ReadMemStats(&first)
	if held := first.HeapSys - first.HeapReleased; held > size+size/2 {
		t.Errorf("%d bytes are still held", held)
	}
	r.release()
	runtime.ReadMemStats(&second)
	if second.NumForcedGC != first.NumForcedGC {
		t.Error("it collected again, though nothing had happened")
	}
	runtime.KeepAlive(&pool)
	runtime.KeepAlive(live)
}

func TestABlockWithNothingToScanDoesNotMakeAHeapLarge(t *testing.T) {
	var r releaser
	var first, second runtime.MemStats
	block := make([]byte, 2*smallHeap)
	r.release()
	r.release() // by now, what other tests held is gone
	runtime.ReadMemStats(&first)
	r.release()
	runtime.ReadMemStats(&second)
	if second.NumForcedGC == first.NumForcedGC {
		t.Error("it did not collect")
	}
	runtime.KeepAlive(block)
}
