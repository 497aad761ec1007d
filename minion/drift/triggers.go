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
func (c *triggers) setWatched(watched map[trigger]bool) (before map[trigger]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before, c.watching = c.watching, watched
	return before
}

func (c *triggers) watched() map[trigger]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.watching
}

// offer raises a trigger if some state depends on it, and reports whether that is news.
func (c *triggers) offer(one trigger) bool { return c.watched()[one] && c.raise(one) }

// raise reports whether any of them is new.
func (c *triggers) raise(raised ...trigger) (fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, one := range raised {
		if !c.pending[one] {
			c.pending[one], fresh = true, true
			wait.Signal(c.raised)
		}
	}
	return fresh
}

// take returns the triggers that are due, and when the next will be.
func (c *triggers) take(now time.Time) (due []trigger, next time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.spent, func(_ trigger, until time.Time) bool { return now.Sub(until) > burst })
	waiting := map[trigger]bool{}
	for one := range c.pending {
		if until := c.spent[one]; until.After(now) {
			waiting[one], next = true, earliest(next, until.Add(batchWait))
		} else {
			due = append(due, one)
		}
	}
	c.pending = waiting
	return due, next
}

func (c *triggers) charge(checked []trigger, cost time.Duration, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, one := range checked {
		if floor := now.Add(-burst); c.spent[one].Before(floor) {
			c.spent[one] = floor
		}
		if one.kind != ofState { // repairs have their own pace
			c.spent[one] = c.spent[one].Add(cost)
		}
	}
}

func (c *triggers) resetLimit(one trigger) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.spent, one)
}

func (c *triggers) resetAllLimits() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spent = map[trigger]time.Time{}
}

// awaitsAll reports whether a full check is pending.
func (c *triggers) awaitsAll() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[everything]
}
