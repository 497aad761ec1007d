package heap

import (
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
)

func TestGarbageIsLimitedOnlyInALargeHeap(t *testing.T) {
	for used, want := range map[uint64]int{0: 100, 20 << 20: 100, 159 << 20: 50, 600 << 20: 15, 1 << 40: 15} {
		if got := garbagePercent(used); got != want {
			t.Errorf("with %d MiB in use the heap may grow by %d%%, want %d%%", used>>20, got, want)
		}
	}
}

func TestGarbageIsLimitedUnlessGOGCIsSet(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	inUse := make([]byte, 600<<20) // never touched, so it takes no memory
	runtime.GC()
	for gogc, want := range map[string]int{"": 15, "100": 100} {
		t.Setenv("GOGC", gogc)
		synctest.Test(t, func(t *testing.T) {
			go LimitGarbage(t.Context())
			time.Sleep(2 * time.Second)
			if got := debug.SetGCPercent(100); got != want {
				t.Errorf("with GOGC=%s the heap may grow by %d%%, want %d%%", gogc, got, want)
			}
		})
	}
	runtime.KeepAlive(inUse)
}
