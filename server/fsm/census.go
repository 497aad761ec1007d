package fsm

import (
	"crypto/x509"
	"time"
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
