package etcd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kmaster/internal/base/wait"
	"kmaster/minion/state"
)

const (
	pollInterval = 250 * time.Millisecond
	// shortWait is for what only an election or a restart would mend.
	shortWait = 15 * time.Second
)

// notYet is an error that may pass by itself.
type notYet struct {
	err   error
	limit time.Duration // for which such errors may follow one another; 0 leaves only the whole wait
}

func (n notYet) Error() string { return n.err.Error() }

func mayPass(err error) bool {
	_, ok := errors.AsType[notYet](err)
	return ok
}

// later marks an error, if there is one, as one that may pass.
func later(err error) error {
	if err == nil {
		return nil
	}
	return notYet{err: err}
}

// poll repeats try while it returns notYet.
func poll(ctx context.Context, limit time.Duration, try func() error) error {
	began := time.Now()
	var limitedSince time.Time
	for {
		err := try()
		pending, ok := errors.AsType[notYet](err)
		if !ok || limit == 0 {
			return err
		}
		if pending.limit == 0 {
			limitedSince = time.Time{}
		} else if limitedSince.IsZero() {
			limitedSince = time.Now() // so one slow try is never the last
		}
		if time.Since(began) >= limit || pending.limit > 0 && time.Since(limitedSince) >= pending.limit {
			return fmt.Errorf("gave up after %s: %w", time.Since(began).Round(time.Second), pending.err)
		}
		if ended := wait.Sleep(ctx, pollInterval); ended != nil {
			return errors.Join(ended, pending.err)
		}
	}
}

// planWait is how long a plan waits for a member to answer. A dry run asks once.
func (c *cluster) planWait(env *state.Env) time.Duration {
	if env.DryRun {
		return 0
	}
	return min(c.Wait, shortWait)
}
