package store

import (
	"crypto/x509"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// Census is what this master's copy of the state holds, in numbers.
type Census struct {
	Jobs, Results map[string]int // those that are retained, by status
	LastApplies   map[string]int // nodes, by how their last apply of the whole top file ended
	CAExpiry      time.Time      // of the CA that expires first, among those that policies name; zero if there is none
	Renewal       time.Time      // when the first certificate from those CAs is due for renewal; zero if there is none
}

// Census takes time in proportion to the nodes and the retained jobs.
func (s *State) Census() Census {
	s.mu.RLock()
	defer s.mu.RUnlock()
	c := Census{Jobs: map[string]int{}, Results: map[string]int{}, LastApplies: map[string]int{}}
	for _, j := range s.jobs {
		c.Jobs[string(j.status())]++
		for status, count := range j.counts {
			c.Results[status] += int(count)
		}
	}
	for _, node := range s.nodes {
		if node.LastApply != nil {
			c.LastApplies[node.LastApply.Status]++
		}
		if due := node.GetUpkeep().GetRenewal(); due != nil {
			lower(&c.Renewal, due.AsTime())
		}
	}
	for _, key := range s.keys {
		if ca, err := x509.ParseCertificate(key.Public); err == nil { // a shared key has no certificate
			lower(&c.CAExpiry, ca.NotAfter)
		}
	}
	return c
}

func lower(earliest *time.Time, to time.Time) {
	if earliest.IsZero() || to.Before(*earliest) {
		*earliest = to
	}
}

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
