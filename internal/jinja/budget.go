package jinja

import (
	"context"
	"sync/atomic"
	"time"

	"kmaster/internal/jinja/internal/py"
	"kmaster/internal/value"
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

// budget counts what a render has used.
type budget struct {
	ctx                            context.Context
	depth, nesting, steps, created int

	// alarm is set from other goroutines when the context or the timer may have ended the render.
	alarm atomic.Bool
	timer *time.Timer
	// deadline moves on by the time spent in Go functions, which may wait for commands.
	deadline time.Time
}

// watch starts the clock. The function it returns stops it.
func (b *budget) watch(ctx context.Context) func() {
	ring := func() { b.alarm.Store(true) }
	b.ctx, b.deadline, b.timer = ctx, time.Now().Add(maxTime), time.AfterFunc(maxTime, ring)
	stop := context.AfterFunc(ctx, ring)
	return func() {
		stop()
		b.timer.Stop()
	}
}

// Step implements py.Engine.
func (b *budget) Step() {
	if b.steps++; b.steps > maxSteps || b.alarm.Load() {
		b.check()
	}
}

func (b *budget) check() {
	b.alarm.Store(false)
	py.Check(b.ctx.Err())
	if b.steps > maxSteps {
		py.Raise("the template is past the limit of %d steps", maxSteps)
	}
	left := time.Until(b.deadline)
	if left <= 0 {
		py.Raise("the template is past the time limit of %v", maxTime)
	}
	b.timer.Reset(left)
}

// Charge implements py.Engine.
func (b *budget) Charge(v value.Value) {
	const itemSize, entrySize = 16, 64
	switch v := v.(type) {
	case string:
		b.chargeText(len(v))
	case value.Markup:
		b.chargeText(len(v))
	case py.Bytes:
		b.chargeText(len(v))
	case *value.List, value.Tuple, *py.Iterator:
		count := py.Count(v)
		py.CheckItems(count)
		b.spend(count * itemSize)
	case *value.Dict, *py.Set:
		b.spend(py.Len(v) * entrySize)
	}
}

func (b *budget) chargeText(size int) {
	value.CheckText(size)
	b.spend(size)
}

func (b *budget) spend(size int) {
	if b.created += size; b.created > maxCreated {
		py.Raise("the template is past the limit of %d MiB of values made in one render", maxCreated>>20)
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
