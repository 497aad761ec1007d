package cli

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestTheHeapsHeadroomFollowsItsSize(t *testing.T) {
	t.Setenv("GOGC", "")
	paceCollector()
	for _, c := range []struct{ held, least, most uint64 }{{0, 200, 600}, {4 * headroom, 50, 50}, {largeHeap, 25, 25}, {0, 200, 600}} {
		held, percent := make([]byte, c.held), []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
			runtime.GC()
			metrics.Read(percent)
			if got := percent[0].Value.Uint64(); got >= c.least && got <= c.most {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("with %d bytes held the heap may grow by %d%%, want %d to %d", c.held, got, c.least, c.most)
			}
		}
		runtime.KeepAlive(held)
	}
}
