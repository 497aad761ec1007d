package assign

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"kmaster/internal/base/wait"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
)

// evaluator bounds the work that trees cause.
type evaluator struct {
	// Settings have a pool of their own, since evaluations ask for them while they hold a slot.
	pillars, settings *budget.Pool
}

func newEvaluator() evaluator {
	return evaluator{
		pillars: budget.NewPool(budget.Limits{
			Subject: "this node's pillar or top file", Slots: runtime.GOMAXPROCS(0), Memory: 384 << 20, Total: 640 << 20, Time: time.Minute,
		}),
		settings: budget.NewPool(budget.Limits{Subject: "this file", Slots: 1, Memory: 64 << 20, Total: 128 << 20, Time: 10 * time.Second}),
	}
}

type jobKey struct{}

// ForClaim returns the context for preparing a node's part of a job. What is prepared counts as memory in use until
// ctx ends.
func ForClaim(ctx context.Context, job string) context.Context {
	return budget.Hold(context.WithValue(ctx, jobKey{}, job))
}

// forJob returns the context for work that all nodes of a job share. It ends once none of them needs that work.
func (a *Assigner) forJob(id string) (context.Context, context.CancelFunc) {
	return wait.While(context.WithValue(context.Background(), jobKey{}, id), time.Second/5, func() bool {
		job, _ := a.state.Task(id, "")
		return stillNeedsEvaluation(job)
	})
}

// evaluate runs one node's templates when it is their turn. It may run work again from the start.
func (a *Assigner) evaluate(ctx context.Context, work func(context.Context) error) error {
	job := ctx.Value(jobKey{})
	if job == nil {
		job = ctx.Done() // the evaluations of one call take turns as a job's do
	}
	return a.evaluator.pillars.Run(ctx, job, work)
}

// settingsOf returns a function that gives a tree's settings. It reads them once, above all if that fails slowly.
func (e evaluator) settingsOf(t *tree.Tree) func() (top.Settings, error) {
	type result struct {
		settings top.Settings
		err      error
	}
	var known atomic.Pointer[result]
	job := new(byte)
	return func() (top.Settings, error) {
		if r := known.Load(); r != nil {
			return r.settings, r.err
		}
		var r result
		// Not a caller's context: others may be waiting for the same answer.
		r.err = e.settings.Run(context.Background(), job, func(ctx context.Context) (err error) {
			if meanwhile := known.Load(); meanwhile != nil {
				r = *meanwhile
				return r.err
			}
			// With the cache of evaluations, whether the limit is met would depend on who came first.
			r.settings, err = top.ReadSettings(t, render.NewCache().For(ctx))
			return err
		})
		// Another error may be that of a blob which has yet to arrive.
		if _, limit := errors.AsType[budget.LimitError](r.err); limit || r.err == nil {
			known.Store(&r)
		}
		return r.settings, r.err
	}
}
