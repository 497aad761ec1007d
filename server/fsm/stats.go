package fsm

import (
	"crypto/x509"
	"time"
)

// Stats is what this master's copy of the state holds, in numbers.
type Stats struct {
	Jobs, Results map[string]int // those that are retained, by status
	LastApplies   map[string]int // nodes, by how their last apply of the whole top file ended
	CAExpiry      time.Time      // of the CA that expires first, among those that policies name; zero if there is none
	Renewal       time.Time      // when the first certificate from those CAs is due for renewal; zero if there is none
}

// Stats takes time in proportion to the nodes and the retained jobs.
func (s *State) Stats() Stats {
	s.mu.RLock()
	defer s.mu.RUnlock()
	stats := Stats{Jobs: map[string]int{}, Results: map[string]int{}, LastApplies: map[string]int{}}
	for _, j := range s.jobs {
		stats.Jobs[string(j.status())]++
		for status, count := range j.counts {
			stats.Results[status] += int(count)
		}
	}
	for _, node := range s.nodes {
		if node.LastApply != nil {
			stats.LastApplies[node.LastApply.Status]++
		}
		if due := node.GetUpkeep().GetRenewal(); due != nil {
			keepEarliest(&stats.Renewal, due.AsTime())
		}
	}
	for _, key := range s.keys {
		if ca, err := x509.ParseCertificate(key.Public); err == nil { // a shared key has no certificate
			keepEarliest(&stats.CAExpiry, ca.NotAfter)
		}
	}
	return stats
}

func keepEarliest(earliest *time.Time, to time.Time) {
	if earliest.IsZero() || to.Before(*earliest) {
		*earliest = to
	}
}
