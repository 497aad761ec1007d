package minion

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"
	"unicode"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/wait"
)

const (
	// logInterval spaces out the warnings about a fault that lasts.
	logInterval = 5 * time.Minute
	// shutdownGrace is how long a stopping minion waits for the answer to a claim or a result.
	shutdownGrace = 2 * time.Second
)

// backoff is the pause between a minion's tries.
type backoff struct{ wait.Backoff }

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

// outageLogger returns a function that logs why no master can be used. It does not fill the log during a long outage,
// but tells of a new cause at once.
func (d Daemon) outageLogger() func(error) {
	told := map[string]time.Time{}
	return func(err error) {
		maps.DeleteFunc(told, func(_ string, at time.Time) bool { return time.Since(at) > logInterval })
		message := status.Convert(err).Message()
		if pki.IsReplaced(err) {
			message += ", and left this node out; run `kmaster token create --id " + d.ID + "`, and start kminion again with that --token: " +
				"the node keeps its ID, number and desired state"
		} else if errors.Is(err, pki.ErrUntrusted) {
			message += "; check --master or, if the cluster was made anew, remove " + d.identityPath() + " and pass a new --token"
		}
		if cause := strings.Map(withoutDigit, message); told[cause].IsZero() {
			told[cause] = time.Now()
			d.Log.Warn("cannot reach a master, and will keep trying", "master", strings.Join(d.Masters, ","), "error", message)
		}
	}
}

// withoutDigit makes messages alike that differ only in a time or a port.
func withoutDigit(r rune) rune {
	if unicode.IsDigit(r) {
		return -1
	}
	return r
}

// refused reports whether a master has heard a call and does not accept it.
func refused(err error) bool { return status.Code(err) == codes.FailedPrecondition }

// retry makes a call, and repeats it until it succeeds or is refused, or ctx ends. The link logs outages.
func retry(ctx context.Context, conn *wire.Conn, call func() error) error {
	for pause := new(backoff); ; {
		err := call()
		if _, remote := status.FromError(err); err == nil || !remote || refused(err) {
			return err
		}
		if pause.wait(ctx) != nil || conn.Ready(ctx, nil) != nil {
			return err
		}
	}
}

// withGrace returns a context that ends shutdownGrace after ctx.
func withGrace(ctx context.Context) (context.Context, func()) {
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })
	return graceful, func() { stop(); cancel() }
}
