package kubernetes

import (
	"context"
	"fmt"
	"time"

	"kmaster/internal/base/wait"
)

// roundPause is the least time between two looks at the pods.
const roundPause = 300 * time.Millisecond

// inRounds repeats a round until nothing is left to wait for, or the deadline has passed, which a round may move.
// It outlasts an API server's restart.
func inRounds(ctx context.Context, deadline *time.Time, round func() (waitsFor []string, err error)) error {
	for {
		began := time.Now()
		waitsFor, err := round()
		switch {
		case isTransient(err):
			waitsFor = []string{err.Error()}
		case err != nil || len(waitsFor) == 0:
			return err
		}
		if !time.Now().Before(*deadline) {
			return fmt.Errorf("timed out: %s", firstFew(waitsFor, "; "))
		}
		// A round that takes long has much to list, and the server gets as long a rest.
		if wait.Sleep(ctx, max(roundPause, time.Since(began))) != nil {
			return fmt.Errorf("%w: %s", context.Cause(ctx), firstFew(waitsFor, "; "))
		}
	}
}
