package minion

import (
	"context"
	"math/rand/v2"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/wire"
)

const (
	firstPause        = 200 * time.Millisecond
	complaintInterval = 5 * time.Minute
)

// backoff is a pause that doubles, with jitter so that a fleet does not move in step.
type backoff struct{ ceiling time.Duration }

func (b *backoff) wait(ctx context.Context) error {
	b.ceiling = min(max(firstPause, 2*b.ceiling), wire.MaxRedial)
	select {
	case <-time.After(b.ceiling/2 + rand.N(b.ceiling/2)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// transient reports whether a call failed for want of a working master, rather than being refused.
func transient(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.Canceled, codes.DeadlineExceeded, codes.Internal:
		return true
	default:
		return false
	}
}

// complainer returns a function that logs why no master can be used, without filling the log during a long outage.
func (d Daemon) complainer() func(error) {
	var last time.Time
	return func(err error) {
		if time.Since(last) > complaintInterval {
			last = time.Now()
			d.Log.Warn("cannot reach a master, and will keep trying", "master", strings.Join(d.Masters, ","), "error", status.Convert(err).Message())
		}
	}
}
