package jinja

import (
	"context"
	"sync/atomic"
	"time"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

// The limits of one render. Those of one value are value.MaxText, value.MaxDepth and py.MaxItems.
const (
	maxDepth = 200
	// maxNesting bounds the expressions being evaluated at once, over all calls, to protect the Go stack.
	maxNesting = 10_000
	maxSteps   = 50_000_000
	maxCreated = 1 << 30
	// maxTime stops a render whose steps are few but slow, such as searches of a huge list.
	maxTime = time.Minute
)

// usage counts what a render has used.
type usage struct {
	ctx                            context.Context
	meter                          *budget.Meter // nil, except on a master
	depth, nesting, steps, created int

	// alarm is set from other goroutines when the context or the timer may have ended the render.
	alarm atomic.Bool
	timer *time.Timer
	// deadline moves on by the time spent in Go functions, which may wait for commands.
	deadline time.Time
}

// watch starts the clock. The function it returns stops it.
func (u *usage) watch(ctx context.Context) func() {
	raiseAlarm := func() { u.alarm.Store(true) }
	u.ctx, u.meter = ctx, budget.From(ctx)
	if u.meter != nil {
		return func() {} // the meter has its own clock, which stops while other jobs run
	}
	u.deadline, u.timer = time.Now().Add(maxTime), time.AfterFunc(maxTime, raiseAlarm)
	stop := context.AfterFunc(ctx, raiseAlarm)
	return func() {
		stop()
		u.timer.Stop()
	}
}

// Step implements py.Engine.
func (u *usage) Step() {
	u.meter.Check()
	u.steps++
	if u.steps > maxSteps || u.alarm.Load() {
		u.check()
	}
}

func (u *usage) check() {
	u.alarm.Store(false)
	py.Check(u.ctx.Err())
	if u.steps > maxSteps {
		py.RaiseLimit("the template is past the limit of %d steps", maxSteps)
	}
	if u.meter != nil {
		return
	}
	left := time.Until(u.deadline)
	if left <= 0 {
		py.RaiseLimit("the template is past the time limit of %v", maxTime)
	}
	u.timer.Reset(left)
}

// Meter implements py.Engine.
func (u *usage) Meter() *budget.Meter { return u.meter }

// Charge implements py.Engine.
func (u *usage) Charge(v value.Value) {
	u.count(v)
	u.track(v)
}

// count adds a value to those made in the render, whether or not they are still in use.
func (u *usage) count(v value.Value) {
	const itemSize, entrySize = 16, 64
	switch v := v.(type) {
	case string:
		u.chargeText(len(v))
	case value.Markup:
		u.chargeText(len(v))
	case py.Bytes:
		u.chargeText(len(v))
	case *value.List, value.Tuple, *py.Iterator:
		count := py.Count(v)
		py.CheckItems(count)
		u.spend(count * itemSize)
	case *value.Dict, *py.Set:
		u.spend(py.Count(v) * entrySize)
	}
}

func (u *usage) chargeText(size int) {
	value.CheckText(size)
	u.spend(size)
}

func (u *usage) spend(size int) {
	u.created += size
	if u.created > maxCreated {
		py.RaiseLimit("the template is past the limit of %d MiB of values made in one render", maxCreated>>20)
	}
}

// makesValue tells whether a builtin's result is new, rather than one of the values that it was given.
func makesValue(name string) bool {
	switch name {
	case "get", "pop", "setdefault", "default", "d", "first", "last", "traverse":
		return false
	}
	return true
}
