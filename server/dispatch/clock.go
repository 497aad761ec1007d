package dispatch

import "time"

const (
	// A longer time between two readings means that the master itself was stalled, and could hear nobody.
	stallLimit = 3 * time.Second
	keptGaps   = 32
)

// clock is what deadlines are measured against. It stands still while the master is stalled or out of touch, so that
// such time counts against no node, and it is never reset, so that elections cannot put a deadline off for ever.
type clock struct {
	wall    func() time.Time
	stopped bool
	read    time.Time     // by the wall, at the last reading
	behind  time.Duration // the wall
	gaps    []gap         // the latest in which it stood still
}

type gap struct{ from, to time.Time }

func (c *clock) now() time.Time {
	wall := c.wall()
	if step := wall.Sub(c.read); c.stopped || step > stallLimit {
		c.behind += step
		if last := len(c.gaps) - 1; last >= 0 && c.gaps[last].to.Equal(c.read) {
			c.gaps[last].to = wall
		} else {
			c.gaps = append(c.gaps[max(0, len(c.gaps)-keptGaps+1):], gap{c.read, wall})
		}
	}
	c.read = wall
	return wall.Add(-c.behind)
}

// at returns what the clock read at a time of the wall, such as one in the Raft log.
func (c *clock) at(wall time.Time) time.Time {
	behind := c.behind
	for _, g := range c.gaps {
		behind -= max(0, g.to.Sub(latest(g.from, wall)))
	}
	return wall.Add(-behind)
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
