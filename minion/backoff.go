package minion

import (
	"context"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/wire"
)

const complaintInterval = 5 * time.Minute

// backoff is the pause between a minion's tries.
type backoff struct{ wire.Backoff }

func (b *backoff) wait(ctx context.Context) error {
	b.Max = wire.MaxRedial
	return b.Wait(ctx)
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
