package minion

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// maxConfirmations lets a node begin whose every answer takes longer than the masters allow for.
const maxConfirmations = 10

var errClaimStale = errors.New("nothing was run, because the masters had given up on this node before it could begin")

// heldClaim keeps a node that was paused or cut off after its claim from beginning late, when the rollout or the
// workflow has gone on without it. Nil is a job that has begun already.
type heldClaim struct {
	conn    *wire.Conn
	api     pb.MinionServiceClient
	stopRun func()

	request *pb.ClaimRequest
	sent    time.Time
	within  time.Duration // 0 if the master is too old to say
}

// note takes the answer to a request.
func (c *heldClaim) note(request *pb.ClaimRequest, sent time.Time, answer *pb.ClaimResponse) {
	if c != nil {
		c.request = &pb.ClaimRequest{Job: request.Job, Ticket: request.Ticket, Confirm: true}
		c.sent, c.within = sent, answer.GetBeginWithin().AsDuration()
	}
}

// isFresh goes by the wall clock too, since the other stands still while a machine is suspended.
func (c *heldClaim) isFresh() bool {
	return c.within == 0 || max(time.Since(c.sent), time.Since(c.sent.Round(0))) < c.within
}

// confirm returns once the node may begin, for which an old claim needs a master. If it may not, the run is stopped.
func (c *heldClaim) confirm(ctx context.Context) error {
	for range maxConfirmations {
		if c == nil || c.isFresh() {
			break
		}
		var answer *pb.ClaimResponse
		var sent time.Time
		err := retry(ctx, c.conn, func() (err error) {
			sent = time.Now()
			answer, err = c.api.Claim(ctx, c.request)
			return err
		})
		if err != nil {
			c.stopRun()
			return fmt.Errorf("nothing was run, because no master confirmed that the job still waits for this node: %w", wire.Plain(err))
		}
		if answer.BeginWithin == nil && answer.Work == nil { // an older master gives the work again
			c.stopRun()
			return errClaimStale
		}
		c.note(c.request, sent, answer)
	}
	return nil
}
