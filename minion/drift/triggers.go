package drift

import (
	"maps"
	"sync"
	"time"

	"kmaster/internal/base/wait"
)

// trigger is a reason to check the states that depend on something.
type trigger struct {
	kind triggerKind
	name string
}

type triggerKind int

const (
	ofAll     triggerKind = iota
	ofPath                // what is at a path
	ofListing             // which entries a folder has
	ofSubtree             // a folder was removed, made or replaced
	ofUnit
	ofState // named by its key
)

var everything = trigger{kind: ofAll}

// A managed file can be busy, as a log whose mode is managed. So each trigger has a rate limit: a check costs it some
// time, and once it has spent more than the burst ahead of the clock, it waits.
const (
	burst        = 2 * time.Minute
	costOfNoNews = 15 * time.Second
	costOfNews   = 2 * time.Second
	batchWait    = 2 * time.Second // those that wait are checked together
)

// triggers is those that have been raised and not yet checked. It is safe for concurrent use.
type triggers struct {
	raised chan struct{}

	mu       sync.Mutex
	watching map[trigger]bool // replaced, never changed
	pending  map[trigger]bool
	spent    map[trigger]time.Time // until when; in the past if the limit is not reached
}

func newTriggers() *triggers {
	return &triggers{raised: make(chan struct{}, 1), pending: map[trigger]bool{}, spent: map[trigger]time.Time{}}
}

// setWatched sets the triggers that some state depends on, and returns the former ones.
func (t *triggers) setWatched(watched map[trigger]bool) (before map[trigger]bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before, t.watching = t.watching, watched
	return before
}

func (t *triggers) watched() map[trigger]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.watching
}

// offer raises a trigger if some state depends on it, and reports whether that is news.
func (t *triggers) offer(one trigger) bool { return t.watched()[one] && t.raise(one) }

// raise reports whether any of them is new.
func (t *triggers) raise(raised ...trigger) (fresh bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, one := range raised {
		if !t.pending[one] {
			t.pending[one], fresh = true, true
			wait.Signal(t.raised)
		}
	}
	return fresh
}

// take returns the triggers that are due, and when the next will be.
func (t *triggers) take(now time.Time) (due []trigger, next time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.spent, func(_ trigger, until time.Time) bool { return now.Sub(until) > burst })
	waiting := map[trigger]bool{}
	for one := range t.pending {
		if until := t.spent[one]; until.After(now) {
			waiting[one], next = true, earliest(next, until.Add(batchWait))
		} else {
			due = append(due, one)
		}
	}
	t.pending = waiting
	return due, next
}

func (t *triggers) charge(checked []trigger, cost time.Duration, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, one := range checked {
		if floor := now.Add(-burst); t.spent[one].Before(floor) {
			t.spent[one] = floor
		}
		if one.kind != ofState { // repairs have their own pace
			t.spent[one] = t.spent[one].Add(cost)
		}
	}
}

func (t *triggers) resetLimit(one trigger) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.spent, one)
}

func (t *triggers) resetAllLimits() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spent = map[trigger]time.Time{}
}

// awaitsAll reports whether a full check is pending.
func (t *triggers) awaitsAll() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.pending[everything]
}
