package minion

import (
	"context"
	"errors"
	"time"
)

// masterTimeout is how long a run waits for a master when it needs something.
const masterTimeout = 5 * time.Minute

var errCutOff = errors.New("no master has answered for as long as --confirm-within allows")

// masterClient makes the calls of one run.
type masterClient struct {
	*worker
	job string

	// A run that has changed the node and then waits this long in vain may have cut itself off. It is stopped with errCutOff.
	confirmWithin time.Duration
	stopRun       context.CancelCauseFunc
}

// call is retry, within the time that the job's --confirm-within allows.
func (c *masterClient) call(ctx context.Context, call func() error) error {
	var cutOff *time.Timer
	err := retry(ctx, c.conn, func() error {
		err := call()
		if err != nil && cutOff == nil && c.confirmWithin > 0 {
			cutOff = time.AfterFunc(c.confirmWithin, func() {
				if c.hasChanged(c.job) {
					c.stopRun(errCutOff)
				}
			})
		}
		return err
	})
	if cutOff != nil {
		cutOff.Stop()
	}
	return err
}
