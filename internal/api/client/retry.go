package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/wait"
)

var (
	// ErrNoMaster means that no master answered in time.
	ErrNoMaster = errors.New("no master answered")
	// ErrNoQuorum means that every master that answered is cut off from a quorum.
	ErrNoQuorum = errors.New("no master can serve")
)

// retry repeats attempt while no master is available. An attempt calls heard whenever a master answers in mid-call,
// which starts the wait anew. Masters that say they have no quorum get a third of the wait: enough for an election.
func (c *Client) retry(ctx context.Context, attempt func(heard func()) error) error {
	return c.retryWithin(ctx, c.wait/3, attempt)
}

// outage is a run of tries that have got nowhere.
type outage struct {
	began    time.Time
	pause    wait.Backoff
	noQuorum map[string]bool // the masters that have said so
}

func newOutage() *outage {
	return &outage{began: time.Now(), pause: wait.Backoff{Max: time.Second}, noQuorum: map[string]bool{}}
}

// triedAll notes a master that has no quorum. If it has said so before, the others have had their turn since.
func (o *outage) triedAll(master string) bool {
	before := o.noQuorum[master]
	o.noQuorum[master] = true
	return before
}

func (c *Client) retryWithin(ctx context.Context, quorumWait time.Duration, attempt func(heard func()) error) error {
	o, cause := newOutage(), wire.Silent("it")
	for {
		err := c.connect(ctx, o.began.Add(c.wait), &cause)
		if err == nil {
			c.tellOfNewCA(ctx)
		}
		master, links, answered := c.conn.Master(), c.conn.Links(), false
		if err == nil {
			err = attempt(func() { answered = true })
		}
		if limit, limited := ctx.Deadline(); limited && !time.Now().Before(limit) {
			<-ctx.Done() // the master knows the deadline too, and may have ended the call first
		}
		switch code := status.Code(err); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case code == codes.Unavailable,
			code == codes.FailedPrecondition && links != c.conn.Links(): // as when one master got the files and another the revision
			cause = wire.Plain(err)
		case !errors.Is(err, context.DeadlineExceeded):
			return wire.Plain(err)
		}
		if answered {
			o = newOutage()
		}
		masters := strings.Join(c.conn.Masters(), ", ")
		if wire.IsNoQuorum(err) && o.triedAll(master) && time.Since(o.began) >= quorumWait {
			return fmt.Errorf("%w at %s: %w", ErrNoQuorum, masters, cause)
		} else if time.Since(o.began) >= c.wait {
			return fmt.Errorf("%w at %s within %s: %w", ErrNoMaster, masters, c.wait, cause)
		}
		if err := o.pause.Wait(ctx); err != nil {
			return err
		}
	}
}

// connect waits for a master, and leaves in cause why the last attempt failed.
func (c *Client) connect(ctx context.Context, deadline time.Time, cause *error) error {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	return c.conn.Ready(ctx, func(failure error) error {
		*cause = failure
		switch replaced, isReplaced := errors.AsType[*pki.ReplacedError](failure); {
		case isReplaced:
			return c.onReplacedCA(replaced)
		case errors.Is(failure, pki.ErrUntrusted):
			return fmt.Errorf("%w; check the address, and use the credentials of the cluster that runs there", failure)
		case c.noRedial || wire.IsMistake(failure):
			return failure
		}
		return nil
	})
}
