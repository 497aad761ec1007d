package cluster

import (
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// Vitals is how Raft fares on this master.
type Vitals struct {
	Leads                    bool
	Term, Committed, Applied uint64
	Commits                  uint64        // calls to Commit since the start
	CommitTime               time.Duration // that they took together
}

// Vitals asks no other master.
func (s *Store) Vitals() Vitals {
	return Vitals{
		Leads: s.raft.State() == raft.Leader, Term: s.raft.CurrentTerm(), Committed: s.raft.CommitIndex(), Applied: s.raft.AppliedIndex(),
		Commits: s.commits.count.Load(), CommitTime: time.Duration(s.commits.total.Load()),
	}
}

type commitClock struct {
	count atomic.Uint64
	total atomic.Int64
}

func (c *commitClock) since(began time.Time) {
	c.total.Add(int64(time.Since(began)))
	c.count.Add(1)
}
