package wait

import (
	"context"
	"time"
)

// While returns a context that ends once holds is false, which it asks at each interval. Work that is done within
// the first costs no goroutine.
func While(ctx context.Context, interval time.Duration, holds func() bool) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(interval, func() {
		defer cancel()
		for holds() {
			if Sleep(ctx, interval) != nil {
				return
			}
		}
	})
	return ctx, func() {
		timer.Stop()
		cancel()
	}
}
