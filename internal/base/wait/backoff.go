package wait

import (
	"context"
	"math/rand/v2"
	"time"
)

const firstPause = 200 * time.Millisecond

// Backoff is a pause that doubles up to Max, with jitter so that a fleet does not move in step.
type Backoff struct {
	Max     time.Duration
	ceiling time.Duration
}

// Wait pauses, unless ctx ends first.
func (b *Backoff) Wait(ctx context.Context) error {
	b.ceiling = min(max(firstPause, 2*b.ceiling), b.Max)
	return Sleep(ctx, b.ceiling/2+rand.N(b.ceiling/2+1))
}
