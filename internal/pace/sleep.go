package pace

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
