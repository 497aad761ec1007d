package blob

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
)

// GraceSweeps is how many sweeps a blob outlives after it was last stored, asked for or in use. Counting sweeps and not
// time, a process that was paused or whose clock jumps deletes nothing early.
const GraceSweeps = 10

// leases decide which unused blobs may go.
type leases struct {
	mu       sync.Mutex
	round    int
	unused   map[string]int // the round that first found each unused
	pins     map[int]int    // how many are held, by the round in which they began
	unpinned int            // the earliest round of a pin that was released since the last sweep
}

func newLeases() *leases { return &leases{pins: map[int]int{}, unpinned: math.MaxInt} }

// renew must come before the blob is looked for or renamed into place: a sweep then either has deleted it or will not.
func (l *leases) renew(hash string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.unused, hash)
}

// Pin stops the grace period of every blob from running out, until one sweep after release is called.
func (s *Store) Pin() (release func()) {
	l := s.leases
	l.mu.Lock()
	defer l.mu.Unlock()
	round := l.round
	l.pins[round]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.pins[round]--
		if l.pins[round] == 0 {
			delete(l.pins, round)
		}
		l.unpinned = min(l.unpinned, round)
	}
}

// Sweep deletes the blobs that have been out of use for their whole grace period, and returns how many.
func (s *Store) Sweep(inUse map[string]bool) (deleted int, err error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return 0, err
	}
	for _, hash := range s.leases.advance(entries, inUse) {
		gone, failure := s.leases.remove(s.dir, hash)
		err = errors.Join(err, failure)
		if gone {
			s.verified.forget(hash)
			deleted++
		}
	}
	return deleted, err
}

// advance starts a round, and returns the blobs whose grace period is over.
func (l *leases) advance(entries []fs.DirEntry, inUse map[string]bool) (expired []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.round++
	horizon := min(l.round, l.unpinned)
	for round := range l.pins {
		horizon = min(horizon, round)
	}
	unused := map[string]int{}
	for _, entry := range entries {
		if hash := entry.Name(); !inUse[hash] && IsHash(hash) {
			since, known := l.unused[hash]
			if !known {
				since = l.round
			}
			unused[hash] = since
			if horizon-since >= GraceSweeps {
				expired = append(expired, hash)
			}
		}
	}
	l.unused, l.unpinned = unused, math.MaxInt
	return expired
}

func (l *leases) remove(dir, hash string) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, still := l.unused[hash]; !still {
		return false, nil
	}
	delete(l.unused, hash)
	err := os.Remove(filepath.Join(dir, hash))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
