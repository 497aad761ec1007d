// Package rate spaces work out in time. Its token buckets are one word each, so that a master can keep several for every node.
package rate

import "time"

// Limit allows Burst units at once, and PerSecond from then on.
type Limit struct{ Burst, PerSecond float64 }

func (r Limit) timeFor(units float64) time.Duration {
	return time.Duration(units / r.PerSecond * float64(time.Second))
}

// Bucket is the time, on a clock of its user's choice that starts at zero, at which all that was taken is earned back.
// The zero value is full.
type Bucket time.Duration

// Take spends units, on credit if need be, and returns how long their use must wait.
func (b *Bucket) Take(rate Limit, units float64, now time.Duration) time.Duration {
	*b = max(*b, Bucket(now)) + Bucket(rate.timeFor(units))
	return max(0, time.Duration(*b)-now-rate.timeFor(rate.Burst))
}

// Give returns units that were taken.
func (b *Bucket) Give(rate Limit, units float64) { *b -= Bucket(rate.timeFor(units)) }

// Try spends one unit if there is one.
func (b *Bucket) Try(rate Limit, now time.Duration) bool {
	if b.Empty(rate, now) {
		return false
	}
	b.Take(rate, 1, now)
	return true
}

// Empty reports whether one more unit would have to wait.
func (b *Bucket) Empty(rate Limit, now time.Duration) bool {
	trial := *b
	return trial.Take(rate, 1, now) > 0
}

// Full reports whether the bucket is as good as new.
func (b *Bucket) Full(now time.Duration) bool { return time.Duration(*b) <= now }
