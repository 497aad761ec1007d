package rate

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestABurstIsFreeAndThenUnitsQueue(t *testing.T) {
	rate := Limit{Burst: 2, PerSecond: 4}
	var b Bucket
	for i, want := range []time.Duration{0, 0, 250 * time.Millisecond, 500 * time.Millisecond} {
		if got := b.Take(rate, 1, time.Hour); got != want {
			t.Errorf("unit %d waits %s, want %s", i, got, want)
		}
	}
	if b.Full(time.Hour+999*time.Millisecond) || !b.Full(time.Hour+time.Second) {
		t.Error("four units should be earned back in exactly a second")
	}
}

func TestNoPeriodGetsMoreThanTheBurstAndTheRate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate := Limit{Burst: float64(rapid.IntRange(1, 5).Draw(t, "burst")), PerSecond: 10}
		var b Bucket
		var now time.Duration
		var granted []time.Duration
		for _, gap := range rapid.SliceOf(rapid.IntRange(0, 300)).Draw(t, "gaps") {
			now += time.Duration(gap) * time.Millisecond
			if b.Try(rate, now) {
				granted = append(granted, now)
			} else if gap >= 100 {
				t.Fatalf("refused after a rest of %d ms", gap)
			}
			for i, since := range granted {
				if got := len(granted) - i; got > int(rate.Burst)+int((now-since)/(100*time.Millisecond)) {
					t.Fatalf("%d units in %s", got, now-since)
				}
			}
		}
	})
}
