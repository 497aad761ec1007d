package wait_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"kmaster/internal/base/wait"
	"kmaster/test/must"
)

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		start := time.Now()
		must.Succeed(t, wait.Sleep(ctx, time.Second))
		must.Equal(t, "the error", wait.Sleep(ctx, time.Hour), context.DeadlineExceeded)
		must.Equal(t, "the time", time.Since(start), time.Minute)
	})
}

func TestUnreadSignalsCountAsOne(t *testing.T) {
	wake := make(chan struct{}, 1)
	wait.Signal(wake)
	wait.Signal(wake)
	must.Equal(t, "the signals", len(wake), 1)
}

func TestABackoffDoublesUpToItsMaximum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backoff := wait.Backoff{Max: time.Second}
		for _, milliseconds := range []int{200, 400, 800, 1000, 1000} {
			start, most := time.Now(), time.Duration(milliseconds)*time.Millisecond
			must.Succeed(t, backoff.Wait(t.Context()))
			if took := time.Since(start); took < most/2 || took > most {
				t.Errorf("paused for %v, want %v to %v", took, most/2, most)
			}
		}
	})
}

func TestWhileEndsAtTheFirstCheckThatFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := wait.While(t.Context(), time.Second, func() bool { return time.Since(start) < 2500*time.Millisecond })
		defer cancel()
		<-ctx.Done()
		must.Equal(t, "the time", time.Since(start), 3*time.Second)
	})
}
