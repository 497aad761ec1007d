package pkg

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/store"
	"kmaster/minion/system/process"
)

const lockRetry = 500 * time.Millisecond

// session is one state's use of the package manager.
type session struct {
	live        *host.Live
	dataDir     store.Dir
	lockTimeout time.Duration
	variables   []string // the state's own, which give way to those that keep the package manager from asking

	waited  time.Duration
	remarks []string // for the state's comment
	settled string   // the comment, should there be nothing to do

	refreshOutput string // what apt-get update has printed
}

// run runs a command again for as long as it fails for want of a lock; checking the lock first would be a race.
// locked returns the program's words about the lock, or "" for any other outcome.
func (s *session) run(ctx context.Context, command process.Command, locked func(process.Result) string) (process.Result, error) {
	command.Env = slices.Concat(s.variables, command.Env)
	began, reason := time.Now(), ""
	for {
		attempt := time.Now()
		result, err := s.live.Run(ctx, command)
		now := locked(result)
		switch waited := attempt.Sub(began); {
		case err != nil && reason != "":
			return result, fmt.Errorf("%w, after waiting for a lock: %s", err, reason)
		case err != nil || now == "":
			if reason != "" {
				s.waited += waited
				s.remarks = append(s.remarks, fmt.Sprintf("Waited %s for a lock: %s", waited.Round(100*time.Millisecond), reason))
			}
			return result, err
		case s.waited+waited >= s.lockTimeout:
			return result, fmt.Errorf("gave up at the lock_timeout of %s: %s", s.lockTimeout, now)
		}
		reason = now
		select {
		case <-ctx.Done():
		case <-time.After(lockRetry):
		}
	}
}
