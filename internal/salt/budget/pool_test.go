package budget_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/test/must"
)

const mebibyte = 1 << 20

func newPool() *budget.Pool {
	return budget.NewPool(budget.Limits{Subject: "the pillar", Slots: 2, Memory: 60 * mebibyte, Total: 100 * mebibyte, Time: time.Minute})
}

// busy works for a while at a line, in short steps.
func busy(line int, length time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		meter := budget.From(ctx)
		meter.At(diag.Pos{File: "p.sls", Line: line})
		for left := length; left > 0; left -= 5 * time.Millisecond {
			time.Sleep(5 * time.Millisecond)
			meter.Check()
		}
		return nil
	}
}

func timed(run func()) time.Duration {
	start := time.Now()
	run()
	return time.Since(start)
}

func TestSlowJobsDelayAnotherByLittleAndEndWhenCancelled(t *testing.T) {
	oneLongStep := func(context.Context) error {
		time.Sleep(2 * time.Second)
		return context.Canceled
	}
	for name, slow := range map[string]func(context.Context) error{"short steps": busy(1, time.Hour), "one long step": oneLongStep} {
		synctest.Test(t, func(t *testing.T) {
			pool := newPool()
			ctx, cancel := context.WithCancel(t.Context())
			var nodes sync.WaitGroup
			for i := range 300 {
				nodes.Go(func() {
					if err := pool.Run(ctx, i%3, slow); !errors.Is(err, context.Canceled) {
						t.Errorf("%s: a cancelled evaluation gave %v", name, err)
					}
				})
			}
			time.Sleep(time.Second)
			if took := timed(func() { _ = pool.Run(t.Context(), "quick", busy(1, 10*time.Millisecond)) }); took > 300*time.Millisecond {
				t.Errorf("%s: the quick job took %v", name, took)
			}
			cancel()
			if took := timed(nodes.Wait); took > 2*time.Second || pool.Held() != 0 {
				t.Errorf("%s: the cancel took %v, and left %d bytes held", name, took, pool.Held())
			}
		})
	}
}

func TestWaitingDoesNotCountAgainstTheTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newPool()
		var jobs sync.WaitGroup
		for job := range 6 {
			jobs.Go(func() {
				if err := pool.Run(t.Context(), job, busy(1, 40*time.Second)); err != nil {
					t.Error(err)
				}
			})
		}
		jobs.Wait()
	})
}

func TestNodesThatFailTheSameWayAreStoppedEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newPool()
		var nodes sync.WaitGroup
		took := timed(func() {
			for range 1000 {
				nodes.Go(func() {
					err := pool.Run(t.Context(), "job", busy(7, time.Hour))
					if !strings.Contains(fmt.Sprint(err), "p.sls:7: the pillar is past the evaluation limit of 1m0s") {
						t.Errorf("got %v", err)
					}
				})
			}
			nodes.Wait()
		})
		if took > 2*time.Minute {
			t.Errorf("the job took %v", took)
		}
		elsewhere := func(ctx context.Context) error {
			budget.From(ctx).At(diag.Pos{File: "other.sls"})
			time.Sleep(10 * time.Second)
			budget.From(ctx).Check()
			return nil
		}
		err := errors.Join(pool.Run(t.Context(), "job", busy(7, 10*time.Millisecond)), pool.Run(t.Context(), "job", elsewhere),
			pool.Run(t.Context(), "next", busy(7, 10*time.Second)))
		if err != nil {
			t.Errorf("a node that is not like the others failed: %v", err)
		}
	})
}

func TestEveryEvaluationThatFitsEndsWellAndTheTotalHolds(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random, pool := rand.New(rand.NewPCG(seed, 0)), newPool()
			var inUse atomic.Int64
			var nodes sync.WaitGroup
			for range 40 {
				job, size, delay := random.IntN(6), random.IntN(75), time.Duration(random.IntN(500))*time.Millisecond
				nodes.Go(func() {
					time.Sleep(delay)
					err := pool.Run(t.Context(), job, func(ctx context.Context) error {
						for range size {
							budget.From(ctx).Spend(mebibyte)
							defer inUse.Add(-1)
							// Small evaluations and those being evicted may pass the total by a little.
							if total := inUse.Add(1); total > 140 {
								t.Errorf("seed %d: %d MiB are in use", seed, total)
							}
							time.Sleep(3 * time.Millisecond)
						}
						return nil
					})
					if _, limit := errors.AsType[budget.LimitError](err); limit != (size > 60) || !limit && err != nil {
						t.Errorf("seed %d: %d MiB gave %v", seed, size, err)
					}
				})
			}
			nodes.Wait()
			if pool.Held() != 0 {
				t.Errorf("seed %d: %d bytes are still held", seed, pool.Held())
			}
		})
	}
}

func TestAResultCountsUntilItHasBeenSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newPool()
		ctx, sent := context.WithCancel(t.Context())
		err := pool.Run(budget.Hold(ctx), "job", func(ctx context.Context) error {
			budget.From(ctx).Keep(50 * mebibyte)
			return nil
		})
		before := pool.Held()
		sent()
		synctest.Wait()
		if err != nil || before != 50*mebibyte || pool.Held() != 0 {
			t.Errorf("held %d and then %d bytes: %v", before, pool.Held(), err)
		}
	})
}

func TestMemoryThatNoMeterCountsIsStillBounded(t *testing.T) {
	var kept [][]byte
	err := newPool().Run(t.Context(), "job", func(ctx context.Context) error {
		for len(kept) < 500 {
			kept = append(kept, make([]byte, mebibyte))
			time.Sleep(time.Millisecond)
			budget.From(ctx).Check()
		}
		return nil
	})
	if !strings.Contains(fmt.Sprint(err), "memory limit of 60 MiB") {
		t.Errorf("got %v after %d MiB", err, len(kept))
	}
}

func TestAPanicFailsOnlyItsEvaluation(t *testing.T) {
	pool := newPool()
	for range 3 {
		if err := pool.Run(t.Context(), "job", func(context.Context) error { panic("a fault") }); !strings.Contains(fmt.Sprint(err), "a fault") {
			t.Errorf("got %v", err)
		}
	}
}

func TestWorkThatHeedsOnlyItsContextHasTheTimeLimitToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := newPool().Run(t.Context(), "job", func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
		if !strings.Contains(fmt.Sprint(err), "evaluation limit of 1m0s") {
			t.Errorf("got %v", err)
		}
	})
}

func TestOnlyTheMessageOfALimitIsRepeatedToOtherNodes(t *testing.T) {
	for cause, want := range map[error]string{
		errors.New("hunter2 is over the limit"):                  "the evaluation fails here after a long time",
		diag.Errorf(diag.PastLimit, "", "it has too many steps"): "it has too many steps",
	} {
		synctest.Test(t, func(t *testing.T) {
			pool := newPool()
			for range 2 {
				must.FailWith(t, pool.Run(t.Context(), "job", func(context.Context) error {
					time.Sleep(time.Second)
					return diag.At(diag.Pos{File: "p.sls", Line: 7}, "%w", cause)
				}), cause.Error())
			}
			must.FailWith(t, pool.Run(t.Context(), "job", busy(7, time.Hour)), "p.sls:7: "+want+" (as found on other nodes")
		})
	}
}
