package engine

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"kmaster/minion/state"
)

// This file holds each state to its time limit.

// abandonAfter is how long a plan has to end after its context has. It covers the killing of a process that ignores SIGTERM.
const abandonAfter = 2500 * time.Millisecond

type timedOutError time.Duration

func (e timedOutError) Error() string { return "timed out after " + time.Duration(e).String() }

// clock bounds the time of one state after another. They share a context until one of them runs out of time,
// so that content which a state has planned can still be read after the state has finished.
type clock struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	yield   func(*planning) bool
	waiting bool // for a plan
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
}

// planning is one plan that the engine waits for.
type planning struct {
	ctx      context.Context
	env      *state.Env
	makePlan planner

	mu               sync.Mutex
	ended, abandoned bool
	timer            *time.Timer // runs once the context has ended
	plan             state.Plan
	err              error
}

// drive runs the engine as a coroutine, which hands each plan to the goroutine that resumes it. If that one is stuck in
// a plan, another takes its place. Passing each plan through a channel would slow an unchanged run by a sixth.
func (c *clock) drive(engine func()) {
	ended := make(chan error, 1)
	plannings := func(yield func(*planning) bool) {
		defer close(ended)
		defer func() {
			if cause := recover(); cause != nil {
				ended <- Bug(cause)
			}
		}()
		c.yield = yield
		engine()
	}
	go func() { // the caller may be locked to its thread, and a coroutine of its making would be too
		next, _ := iter.Pull(plannings) // it is always run to its end
		serve(next)
	}()
	if err := <-ended; err != nil {
		panic(describedBug{err})
	}
}

// describedBug is a panic that has the stack of the goroutine where it began.
type describedBug struct{ error }

func serve(next func() (*planning, bool)) {
	for {
		p, more := next()
		if !more {
			return
		}
		stop := context.AfterFunc(p.ctx, func() { p.abandonLater(func() { serve(next) }) })
		plan, err := planSafely(p.ctx, p.env, p.makePlan)
		stop()
		if !p.end(plan, err) {
			return
		}
	}
}

// end reports false if the engine has gone on without the plan.
func (p *planning) end(plan state.Plan, err error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
	}
	if !p.abandoned {
		p.ended, p.plan, p.err = true, plan, err
	}
	return p.ended
}

// abandonLater gives a plan some time to end, and calls resume if it has to be left behind.
func (p *planning) abandonLater(resume func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended {
		return
	}
	p.timer = time.AfterFunc(abandonAfter, func() {
		if p.abandon() {
			resume()
		} else {
			p.abandonLater(resume)
		}
	})
}

func (p *planning) abandon() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.abandoned = !p.ended && p.env.Host.Abandon()
	return p.abandoned
}

// plan makes a plan within the time of ctx, whether or not the function heeds that. Planning changes nothing, so one
// that does not return can be left behind; env must then not be used again. A plan that comes too late is dropped.
func (c *clock) plan(ctx context.Context, env *state.Env, makePlan planner) (_ state.Plan, abandoned bool, _ error) {
	if c.waiting { // a state within that plan, which is left behind with it
		plan, err := planSafely(ctx, env, makePlan)
		return plan, false, err
	}
	p := &planning{ctx: ctx, env: env, makePlan: makePlan}
	c.waiting = true
	c.yield(p)
	c.waiting = false
	if p.abandoned {
		return state.Plan{}, true, context.Cause(ctx)
	}
	if late, ok := errors.AsType[timedOutError](context.Cause(ctx)); ok && p.err == nil && p.plan.Failure == "" {
		return state.Plan{}, false, late
	}
	return p.plan, false, p.err
}
