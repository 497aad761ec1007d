package engine

import (
	"context"
	"errors"
	"time"

	"kmaster/minion/state"
)

// This file holds each state to its time limit.

// patience is how long a plan has to end after its context has. It covers the killing of a process that ignores SIGTERM.
const patience = 2500 * time.Millisecond

type timedOutError time.Duration

func (e timedOutError) Error() string { return "timed out after " + time.Duration(e).String() }

// clock bounds the time of one state after another. They share a context until one of them runs out of time,
// so that content which a state has planned can still be read after the state has finished.
type clock struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	worker *worker
}

func (c *clock) start(parent context.Context, limit time.Duration) (context.Context, func() bool) {
	if c.ctx == nil || c.ctx.Err() != nil {
		c.ctx, c.cancel = context.WithCancelCause(parent)
	}
	cancel := c.cancel
	return c.ctx, time.AfterFunc(limit, func() { cancel(timedOutError(limit)) }).Stop
}

func (c *clock) release() {
	if c.cancel != nil {
		c.cancel(nil)
	}
	c.dismiss()
}

// worker is a goroutine that makes one plan after another. A new one for each would have to grow its stack each time.
type worker struct {
	jobs chan func()
	done chan struct{}
}

func newWorker() *worker {
	w := &worker{make(chan func()), make(chan struct{}, 1)}
	go func() {
		for job := range w.jobs {
			job()
			w.done <- struct{}{}
		}
	}()
	return w
}

func (c *clock) dismiss() {
	if c.worker != nil {
		close(c.worker.jobs)
		c.worker = nil
	}
}

// plan makes a plan within the time of ctx, whether or not the function heeds that. Planning changes nothing, so one
// that does not return can be left behind; env must then not be used again. A plan that comes too late is dropped.
func (c *clock) plan(ctx context.Context, env *state.Env, makePlan planner) (_ state.Plan, abandoned bool, _ error) {
	if c.worker == nil {
		c.worker = newWorker()
	}
	var plan state.Plan
	var err error
	c.worker.jobs <- func() { plan, err = planSafely(ctx, env, makePlan) }
	select {
	case <-c.worker.done:
	case <-ctx.Done():
		for !c.worker.endsWithin(patience) {
			if env.Host.Abandon() {
				c.dismiss()
				return state.Plan{}, true, context.Cause(ctx)
			}
		}
	}
	if late, ok := errors.AsType[timedOutError](context.Cause(ctx)); ok && err == nil && plan.Failure == "" {
		return state.Plan{}, false, late
	}
	return plan, false, err
}

func (w *worker) endsWithin(limit time.Duration) bool {
	select {
	case <-w.done:
		return true
	case <-time.After(limit):
		return false
	}
}
