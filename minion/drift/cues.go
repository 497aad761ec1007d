package drift

import (
	"maps"
	"sync"
	"time"

	"kmaster/internal/base/wait"
)

// cue is a reason to check the states that depend on something.
type cue struct {
	kind cueKind
	name string
}

type cueKind int

const (
	ofAll     cueKind = iota
	ofPath            // what is at a path
	ofListing         // which entries a folder has
	ofSubtree         // a folder was removed, made or replaced
	ofUnit
	ofState // named by its key
)

var everything = cue{kind: ofAll}

// A managed file can be busy, as a log whose mode is managed. So each check is charged to its cues, in time, and one
// that has used up its credit waits.
const (
	credit         = 2 * time.Minute
	fruitlessPrice = 15 * time.Second
	fruitfulPrice  = 2 * time.Second
	batchWait      = 2 * time.Second // those that wait are checked together
)

// cues is those that have been raised and not yet checked. It is safe for concurrent use.
type cues struct {
	raised chan struct{}

	mu      sync.Mutex
	heeded  map[cue]bool // replaced, never changed
	pending map[cue]bool
	spent   map[cue]time.Time // until when; in the past if there is credit left
}

func newCues() *cues {
	return &cues{raised: make(chan struct{}, 1), pending: map[cue]bool{}, spent: map[cue]time.Time{}}
}

// listenFor sets the cues that some state depends on, and returns the former ones.
func (c *cues) listenFor(interests map[cue]bool) (before map[cue]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before, c.heeded = c.heeded, interests
	return before
}

func (c *cues) interests() map[cue]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.heeded
}

// offer raises a cue if some state depends on it, and reports whether that is news.
func (c *cues) offer(one cue) bool { return c.interests()[one] && c.raise(one) }

// raise reports whether any of them is new.
func (c *cues) raise(raised ...cue) (fresh bool) {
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

// take returns the cues that are due, and when the next will be.
func (c *cues) take(now time.Time) (due []cue, next time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.spent, func(_ cue, until time.Time) bool { return now.Sub(until) > credit })
	waiting := map[cue]bool{}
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

func (c *cues) charge(checked []cue, price time.Duration, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, one := range checked {
		if floor := now.Add(-credit); c.spent[one].Before(floor) {
			c.spent[one] = floor
		}
		if one.kind != ofState { // repairs have their own pace
			c.spent[one] = c.spent[one].Add(price)
		}
	}
}

func (c *cues) forgive(one cue) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.spent, one)
}

func (c *cues) forgiveAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spent = map[cue]time.Time{}
}

// awaitsAll reports whether a full check is pending.
func (c *cues) awaitsAll() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[everything]
}
