// Package budget shares a master's processors and memory among the evaluations of trees.
//
// A [Pool] runs each evaluation with a [Meter], to which templates and parsers report as they go. A meter stops its
// evaluation by a panic that only the pool recovers. Elsewhere the meter is nil, and its methods do nothing.
package budget

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"weak"

	"kmaster/internal/base/diag"
)

// grantStep is the least by which a meter's grant from the pool grows, so that small evaluations never ask.
const grantStep = 1 << 20

// Meter counts the memory and the time of one evaluation, and belongs to its goroutine.
type Meter struct {
	pool   *Pool
	job    *jobState
	ctx    context.Context
	expire func()
	place  func() diag.Pos

	spent     int // by Spend
	untracked int // the first values, which are not worth following
	tracked   int // the sum of objects
	objects   map[weak.Pointer[byte]]int
	sweepAt   int
	peak      int
	kept      int
	heap      int // what the process used apart from evaluations; 0 until it is needed
	live      int // what it used in all, after the last collection that this meter asked for

	alarm atomic.Bool
	timer *time.Timer
	ran   time.Duration // before since
	since time.Time

	// The pool's lock guards the rest.
	granted, reserved int
	state             state
	evicted           bool
	alarmedAt         time.Time
	wake              chan struct{}
}

type meterKey struct{}

// From returns the meter of the evaluation that ctx belongs to, or nil.
func From(ctx context.Context) *Meter {
	m, _ := ctx.Value(meterKey{}).(*Meter)
	return m
}

// stop is the panic that ends an evaluation.
type stop struct{ err error }

// LimitError tells that an evaluation has passed a limit, and where.
type LimitError struct{ diag.Problem }

func (e LimitError) Unwrap() error { return e.Problem }

// Fail stops the evaluation at its current place, for a limit that it has passed. The meter must not be nil.
func (m *Meter) Fail(format string, args ...any) {
	panic(stop{LimitError{diag.At(m.pos(), format, args...).Of(diag.PastLimit, "")}})
}

func (m *Meter) pos() diag.Pos {
	if m.place == nil {
		return diag.Pos{}
	}
	return m.place()
}

// At says where the evaluation is from now on.
func (m *Meter) At(pos diag.Pos) {
	if m != nil {
		m.place = func() diag.Pos { return pos }
	}
}

// Follow is At for a place that moves. It returns the one that was followed before.
func (m *Meter) Follow(place func() diag.Pos) (previous func() diag.Pos) {
	if m != nil {
		previous, m.place = m.place, place
	}
	return previous
}

// Return gives a function that goes back to the current place.
func (m *Meter) Return() func() {
	if m == nil {
		return func() {}
	}
	place := m.place
	return func() { m.place = place }
}

// Check lets other jobs run, and stops an evaluation that is cancelled or out of time. Every loop
// that a tree can make long must call it or Spend.
func (m *Meter) Check() {
	if m != nil && m.alarm.Load() {
		m.handleAlarm()
	}
}

func (m *Meter) handleAlarm() {
	m.alarm.Store(false)
	if err := m.ctx.Err(); err != nil {
		panic(stop{err})
	}
	if m.runTime() > m.pool.limits.Time {
		m.Fail("%s is past the evaluation limit of %v", m.pool.limits.Subject, m.pool.limits.Time)
	}
	m.checkRepeatedFailure()
	m.requestGrant()
	m.pool.yield(m)
}

func (m *Meter) runTime() time.Duration { return m.ran + time.Since(m.since) }

// Spend counts bytes that are about to be taken, until the evaluation ends or Rewind gives them back.
func (m *Meter) Spend(size int) {
	if m != nil {
		m.spent += size
		m.checkUsage()
	}
}

// Mark returns the point to which Rewind goes back.
func (m *Meter) Mark() int {
	if m == nil {
		return 0
	}
	return m.spent
}

// Rewind gives back what was spent since a mark.
func (m *Meter) Rewind(mark int) {
	if m != nil {
		m.spent = mark
	}
}

// Keep says that the evaluation's result takes this many bytes. See [Hold].
func (m *Meter) Keep(size int) {
	if m != nil {
		m.kept = size
	}
}

func (m *Meter) used() int { return m.spent + m.untracked + m.tracked }

func (m *Meter) checkUsage() {
	if m.used() > m.granted {
		m.grow()
	}
	m.Check()
}

func (m *Meter) grow() {
	limit := m.pool.limits.Memory
	if m.used() > m.sweepAt {
		m.sweep()
	}
	if m.used() > limit {
		if m.spent < limit {
			runtime.GC()
			m.sweep()
		}
		// Without a margin, an evaluation just under the limit would collect at every step.
		if m.used() > limit-limit/16 {
			m.outOfMemory()
		}
	}
	m.requestGrant()
}

func (m *Meter) outOfMemory() {
	m.peak = m.pool.limits.Memory
	m.Fail("%s is past the memory limit of %s; make it smaller, or move the data to a file among the states",
		m.pool.limits.Subject, mebibytes(m.pool.limits.Memory))
}

func mebibytes(size int) string { return fmt.Sprintf("%d MiB", size>>20) }

// requestGrant tells the pool what is in use, and stops the evaluation if it is evicted.
func (m *Meter) requestGrant() {
	used := m.used()
	m.peak = max(m.peak, used)
	if !m.pool.grant(m, min(used+max(grantStep, used/16), m.pool.limits.Memory)) {
		panic(stop{errEvicted})
	}
	m.checkHeap()
}

// maxMessage bounds the text of a problem, which may quote a value of any size.
const maxMessage = 16 << 10

// Shorten cuts the long messages of an error that the evaluation may keep.
func (m *Meter) Shorten(err error) error {
	if m == nil || err == nil || !slices.ContainsFunc(diag.From(err), func(p diag.Problem) bool { return len(p.Message) > maxMessage }) {
		return err
	}
	problems := slices.Clone(diag.From(err))
	for i, problem := range problems {
		if len(problem.Message) > maxMessage {
			// An open quotation may be of a secret, and only a closed one is masked.
			kept := problem.Message[:maxMessage]
			if quote := strings.IndexAny(kept, `'"`); quote >= 0 {
				kept = kept[:quote]
			}
			problems[i].Message = strings.ToValidUTF8(kept, "") + "... (the rest is too long to show)"
		}
	}
	return problems
}
