package etcd

import (
	"testing"
	"time"
)

func TestEachRestoreIsAheadOfTheOneBefore(t *testing.T) {
	now := time.Now()
	const old = 5000
	served := old + revisionBump(old, now) + 100_000
	for _, snapshot := range []int64{old, served - 1, 1 << 50} {
		if got := snapshot + revisionBump(snapshot, now.Add(time.Minute)); got <= max(served, snapshot) {
			t.Errorf("a snapshot of revision %d is restored at %d, and clients have seen %d", snapshot, got, served)
		}
	}
}
