package cli

import "testing"

func TestGarbageIsLimitedOnlyInALargeHeap(t *testing.T) {
	for used, want := range map[uint64]int{0: 100, 20 << 20: 100, 159 << 20: 50, 600 << 20: 15, 1 << 40: 15} {
		if got := garbagePercent(used); got != want {
			t.Errorf("with %d MiB in use the heap may grow by %d%%, want %d%%", used>>20, got, want)
		}
	}
}
