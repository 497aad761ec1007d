package budget

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// timeSlice is how long an evaluation keeps its slot while another job waits for one.
	timeSlice = 20 * time.Millisecond
	// An evaluation that ignores its alarm for this long is in one long step, and loses its slot meanwhile.
	stuckAfter = 200 * time.Millisecond
	// A small evaluation does not wait for the memory of large ones, and is not evicted for them.
	small = 8 << 20
	// The garbage of a large evaluation is collected at its end.
	large = 64 << 20
	// What is known of this many idle jobs is kept.
	keptJobs = 256
)

// Limits are those of a pool.
type Limits struct {
	Subject string // what is evaluated, for messages
	Slots   int    // evaluations that run at once
	Memory  int    // of one evaluation
	Total   int    // of all together
	Time    time.Duration
}

// Pool runs evaluations. Jobs take turns at its slots, however many nodes each has. When its memory runs out, an
// evaluation is evicted, and starts again once there is room for it.
type Pool struct {
	limits Limits

	mu            sync.Mutex
	jobs          map[any]*jobState
	active        []*jobState // those with an evaluation; the one that has waited longest comes first
	running, held int
}

// jobState is the evaluations of one job.
type jobState struct {
	queue         []*Meter // not yet started
	started       []*Meter
	running, held int
	need          int // the memory that its next evaluation is likely to take
	used          time.Time
	jobHistory
}

type state uint8

const (
	waiting state = iota
	running
	stuck // running without a slot
	ended
)

var errEvicted = errors.New("evicted")

// NewPool returns a pool with the given limits.
func NewPool(limits Limits) *Pool { return &Pool{limits: limits, jobs: map[any]*jobState{}} }

type holdKey struct{}

// Hold returns a context whose evaluations leave what they [Meter.Keep] counted until it ends.
func Hold(ctx context.Context) context.Context { return context.WithValue(ctx, holdKey{}, true) }

// Run runs work for a job, which any comparable value names. It may run it again from the start.
// Within another evaluation, it runs it as a part of that.
func (p *Pool) Run(ctx context.Context, job any, work func(context.Context) error) error {
	if outer := From(ctx); outer != nil {
		defer outer.Rewind(outer.Mark())
		outer.Check()
		return work(ctx)
	}
	for {
		if err := p.attempt(ctx, job, work); !errors.Is(err, errEvicted) {
			return err
		}
	}
}

func (p *Pool) attempt(ctx context.Context, job any, work func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m := &Meter{pool: p, ctx: ctx, wake: make(chan struct{}, 1)}
	p.enqueue(m, job)
	err := m.run(work)
	m.place, m.objects = nil, nil
	if m.peak > large {
		runtime.GC()
	}
	p.leave(m, err)
	return err
}

func (m *Meter) run(work func(context.Context) error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case stop:
			err = cause.err
		default: // a tree must fail its own job, not the master
			err = fmt.Errorf("the master failed to evaluate %s: %v", m.pool.limits.Subject, cause)
		}
	}()
	ctx, cancel := context.WithCancel(m.ctx)
	defer cancel()
	m.expire = cancel
	m.await()
	if err = work(context.WithValue(ctx, meterKey{}, m)); err != nil && ctx.Err() != nil {
		m.handleAlarm()
	}
	return err
}

// Held returns the memory that is granted to evaluations.
func (p *Pool) Held() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.held
}

func (p *Pool) enqueue(m *Meter, job any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.jobs[job]
	if s == nil {
		p.forgetIdle()
		s = &jobState{}
		p.jobs[job] = s
	}
	if s.idle() {
		p.active = append(p.active, s)
	}
	m.job, s.queue, s.used = s, append(s.queue, m), time.Now()
	p.dispatch()
}

func (s *jobState) idle() bool { return len(s.queue)+len(s.started) == 0 }

func (p *Pool) forgetIdle() {
	if len(p.jobs) < len(p.active)+2*keptJobs {
		return
	}
	byUse := slices.SortedFunc(maps.Values(p.jobs), func(a, b *jobState) int { return b.used.Compare(a.used) })
	maps.DeleteFunc(p.jobs, func(_ any, s *jobState) bool { return s.idle() && !s.used.After(byUse[keptJobs].used) })
}

// await returns when m has a slot.
func (m *Meter) await() {
	select {
	case <-m.wake:
	case <-m.ctx.Done():
		panic(stop{m.ctx.Err()})
	}
	p := m.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if m.evicted {
		panic(stop{errEvicted})
	}
	m.since = time.Now()
	if m.timer == nil {
		m.timer = time.AfterFunc(timeSlice, func() { p.raiseAlarm(m) })
	} else {
		m.timer.Reset(timeSlice)
	}
}

// raiseAlarm asks a running evaluation to stop at its next Check.
func (p *Pool) raiseAlarm(m *Meter) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m.state != running && m.state != stuck {
		return
	}
	if !m.alarm.Swap(true) {
		m.alarmedAt = time.Now()
	} else if m.state == running && time.Since(m.alarmedAt) > stuckAfter {
		m.state = stuck
		p.running--
		p.dispatch()
	}
	if m.runTime() > p.limits.Time+stuckAfter {
		m.expire() // for work that heeds only its context
	}
	m.timer.Reset(timeSlice)
}

// yield gives up m's slot, if a job with fewer slots is waiting.
func (p *Pool) yield(m *Meter) {
	p.mu.Lock()
	if next, _ := p.next(); m.evicted || m.state == running && (next == nil || next.running >= m.job.running) {
		p.mu.Unlock()
		return
	}
	m.ran, m.since = m.runTime(), time.Time{}
	p.freeSlot(m, waiting)
	p.dispatch()
	p.mu.Unlock()
	m.await()
}

func (p *Pool) freeSlot(m *Meter, to state) {
	if m.state == running {
		p.running--
	}
	if m.state == running || m.state == stuck {
		m.job.running--
		p.toBack(m.job)
	}
	m.state = to
}

func (p *Pool) toBack(s *jobState) {
	p.active = append(slices.DeleteFunc(p.active, func(other *jobState) bool { return other == s }), s)
}

// next returns the job that has the fewest slots among those with an evaluation that can run, and that evaluation.
func (p *Pool) next() (best *jobState, m *Meter) {
	for _, s := range p.active {
		if s.running >= p.limits.Slots || best != nil && s.running >= best.running {
			continue
		}
		if at := slices.IndexFunc(s.started, func(m *Meter) bool { return m.state == waiting && !m.evicted }); at >= 0 {
			best, m = s, s.started[at]
		} else if len(s.queue) > 0 && p.admits(s) {
			best, m = s, s.queue[0]
		}
	}
	return best, m
}

// admits reports whether there is room for the next evaluation of a job.
func (p *Pool) admits(s *jobState) bool {
	if s.held > 0 && s.held+s.need > p.limits.Memory {
		return false
	}
	if s.need <= small {
		return p.held < p.limits.Total+heapSlack/2
	}
	return p.held+s.need <= p.limits.Total
}

func (p *Pool) dispatch() {
	for p.running < p.limits.Slots {
		s, m := p.next()
		if m == nil {
			return
		}
		if len(s.queue) > 0 && s.queue[0] == m {
			s.queue[0] = nil
			s.queue, s.started, m.reserved = s.queue[1:], append(s.started, m), max(s.need, grantStep)
			p.setGrant(m, m.reserved)
		}
		m.state = running
		s.running++
		p.running++
		p.toBack(s)
		m.wake <- struct{}{}
	}
}

func (p *Pool) setGrant(m *Meter, size int) {
	p.held += size - m.granted
	m.job.held += size - m.granted
	m.granted = size
}

// grant changes m's part of the memory, and reports whether it may go on.
func (p *Pool) grant(m *Meter, size int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setGrant(m, max(size, m.reserved))
	// A job takes no more than one of its nodes may, so that it leaves room for others.
	held := 0
	for _, own := range m.job.started {
		if own.evicted {
			continue
		}
		held += own.granted
		if held > p.limits.Memory && held > own.granted && own.granted > max(own.reserved, small) {
			held -= own.granted
			p.evict(own, 2*own.granted)
		}
	}
	for over := p.held - p.limits.Total; over > 0; {
		// What was reserved at the start is safe, and each eviction doubles that. So every evaluation gets to its end.
		var victim *Meter
		over = p.held - p.limits.Total
		for _, other := range p.started() {
			if other.evicted {
				over -= other.granted
			} else if other.granted > max(other.reserved, small) && (victim == nil || other.job.held >= victim.job.held) {
				victim = other
			}
		}
		if victim == nil || over <= 0 {
			break
		}
		p.evict(victim, 2*victim.granted)
	}
	return !m.evicted
}

func (p *Pool) started() (all []*Meter) {
	for _, s := range p.active {
		all = append(all, s.started...)
	}
	return all
}

func (p *Pool) evict(m *Meter, need int) {
	m.evicted, m.job.need = true, min(max(need, m.job.need), p.limits.Memory)
	m.alarm.Store(true)
	if m.state == waiting {
		m.wake <- struct{}{}
	}
}

// evictSuspects evicts the evaluations that may have filled the heap, so that they come back one at a time. It reports
// whether m is alone among them.
func (p *Pool) evictSuspects(m *Meter) (alone bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	suspects := slices.DeleteFunc(p.started(), func(other *Meter) bool { return other != m && other.alarmedAt.IsZero() })
	if len(suspects) == 1 || m.reserved == p.limits.Memory && !slices.ContainsFunc(suspects, func(other *Meter) bool { return other.evicted }) {
		return true
	}
	for _, suspect := range suspects {
		if !suspect.evicted && suspect.reserved < p.limits.Memory {
			p.evict(suspect, p.limits.Memory)
		}
	}
	return false
}

func (p *Pool) leave(m *Meter, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, own := m.job, func(other *Meter) bool { return other == m }
	if m.timer != nil {
		m.timer.Stop()
	}
	if m.ctx.Err() == nil && !errors.Is(err, errEvicted) {
		s.need = max(min(m.peak+m.peak/8, p.limits.Memory), s.need/2)
		s.add(m.runTime(), err)
	}
	p.freeSlot(m, ended)
	if m.reserved == 0 {
		s.queue = slices.DeleteFunc(s.queue, own)
	}
	s.started = slices.DeleteFunc(s.started, own)
	if s.idle() {
		p.active = slices.DeleteFunc(p.active, func(other *jobState) bool { return other == s })
	}
	p.setGrant(m, 0)
	if err == nil && m.kept > grantStep && m.ctx.Value(holdKey{}) != nil {
		p.setGrant(m, m.kept)
		context.AfterFunc(m.ctx, func() { p.release(m) })
	}
	p.dispatch()
}

func (p *Pool) release(m *Meter) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setGrant(m, 0)
	p.dispatch()
}
