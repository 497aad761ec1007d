package limit

import (
	"context"
	"fmt"
	"hash/maphash"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"kmaster/internal/base/rate"
)

type callKey struct{}

// Call is one call, counted against its caller's share.
type Call struct {
	*conn
	ctx  context.Context
	keep func() bool // stops the end of ctx from ending the call
}

// Admit is gRPC's tap handle: it refuses a call before any of its message is read.
func (l *Limiter) Admit(ctx context.Context, _ *tap.Info) (context.Context, error) {
	from, _ := peer.FromContext(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.conns[from.Addr]
	if c == nil {
		return ctx, status.Error(codes.Unavailable, "the connection is closed")
	}
	c.share.bytes.Take(c.share.byteRate, callBytes, l.now())
	if c.share.calls >= c.share.maxCalls {
		l.hit("calls")
		return ctx, status.Errorf(codes.Unavailable, "past the limit of %d calls at once from one caller", c.share.maxCalls)
	}
	c.share.calls++
	call := &Call{conn: c, ctx: ctx}
	call.keep = context.AfterFunc(ctx, call.End)
	return context.WithValue(ctx, callKey{}, call), nil
}

// CallOf returns the call that Admit let in.
func CallOf(ctx context.Context) *Call { return ctx.Value(callKey{}).(*Call) }

// Begin makes the call count until End, so that a caller gains nothing by abandoning it.
func (c *Call) Begin() error {
	if !c.keep() {
		return status.FromContextError(c.ctx.Err()).Err()
	}
	return nil
}

// End makes room for another call.
func (c *Call) End() {
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	c.share.calls--
	if c.share.calls == 0 {
		c.share.held = 0
	}
}

// FromMinion reports whether the caller has a minion's certificate.
func (c *Call) FromMinion() bool { return c.share.allowance == &minion }

// Spend waits until the caller may cause some work. It fails, and spends nothing, only if the caller gives up.
func (c *Call) Spend(work ...Cost) error {
	l := c.limiter
	for _, cost := range work {
		l.mu.Lock()
		wait := c.share.spent[cost].Take(rates[cost].rate, 1, l.now())
		l.mu.Unlock()
		if !l.pause(rates[cost].limit, wait, c.ctx.Done()) {
			c.Refund(cost)
			return status.FromContextError(c.ctx.Err()).Err()
		}
	}
	return nil
}

// TrySpend is Spend that refuses the work rather than wait.
func (c *Call) TrySpend(cost Cost) error {
	l, allowed := c.limiter, rates[cost]
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.share.spent[cost].Try(allowed.rate, l.now()) {
		return nil
	}
	l.hit(allowed.limit)
	return fmt.Errorf("this node is past the limit of %g %s at once, and then %g a second", allowed.rate.Burst, allowed.limit, allowed.rate.PerSecond)
}

// Refund undoes one Spend.
func (c *Call) Refund(cost Cost) {
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	c.share.spent[cost].Give(rates[cost].rate, 1)
}

// RefundBytes takes bytes that have arrived out of the caller's rate.
func (c *Call) RefundBytes(n int) {
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	c.share.bytes.Give(c.share.byteRate, float64(n))
}

// Enrol makes an attempt to join, late if many from the same source have just been refused. The delay does not grow
// with the failures, so a fleet that shares its address with a bad client still gets in.
func (c *Call) Enrol(attempt func() error) error {
	l := c.limiter
	failures := &l.failures[maphash.Comparable(l.seed, c.source)%uint64(len(l.failures))]
	if c.failsOften(failures) && !l.pause("enrolment", failedEnrolmentWait, c.ctx.Done()) {
		return status.FromContextError(c.ctx.Err()).Err()
	}
	defer c.pauseTimeout()()
	err := attempt()
	if err != nil && status.Code(err) != codes.Unavailable {
		l.mu.Lock()
		defer l.mu.Unlock()
		// A small deficit keeps the source slowed between two failures; a larger one would outlast them.
		if failures.Take(failedEnrolments, 1, l.now()) > 5*failedEnrolmentWait {
			failures.Give(failedEnrolments, 1)
		}
	}
	return err
}

func (c *Call) failsOften(failures *rate.Bucket) bool {
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	return failures.Empty(failedEnrolments, c.limiter.now())
}
