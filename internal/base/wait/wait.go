// Package wait has the pauses and wake-ups of long-running loops. Every pause ends with its context.
package wait

import (
	"context"
	"time"
)

// Sleep waits for a time, and returns ctx's error if that ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Signal wakes the reader of a channel that has room for one, and never waits. Signals that are not yet read count as one.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
