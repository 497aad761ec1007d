// Package rate limits how often something may happen. Its token buckets are one word each, so that a master can keep several for every node.
package rate

import "time"

// Limit allows Burst units at once, and PerSecond from then on.
type Limit struct{ Burst, PerSecond float64 }

func (l Limit) timeFor(units float64) time.Duration {
	return time.Duration(units / l.PerSecond * float64(time.Second))
}

// Bucket is the time, on a clock of its user's choice that starts at zero, at which the bucket is full again.
// The zero value is full.
type Bucket time.Duration

// Take spends units, even more than there are, and returns how long their use must wait.
func (b *Bucket) Take(limit Limit, units float64, now time.Duration) time.Duration {
	*b = max(*b, Bucket(now)) + Bucket(limit.timeFor(units))
	return max(0, time.Duration(*b)-now-limit.timeFor(limit.Burst))
}

// Give returns units that were taken.
func (b *Bucket) Give(limit Limit, units float64) { *b -= Bucket(limit.timeFor(units)) }

// Try spends one unit if there is one.
func (b *Bucket) Try(limit Limit, now time.Duration) bool {
	if b.Empty(limit, now) {
		return false
	}
	b.Take(limit, 1, now)
	return true
}

// Empty reports whether one more unit would have to wait.
func (b *Bucket) Empty(limit Limit, now time.Duration) bool {
	probe := *b
	return probe.Take(limit, 1, now) > 0
}

// Full reports whether the bucket has all its units.
func (b *Bucket) Full(now time.Duration) bool { return time.Duration(*b) <= now }
