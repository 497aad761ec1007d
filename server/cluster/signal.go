package cluster

import (
	"context"
	"sync"
)

// signal wakes all who wait for the next change.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
}

func (s *signal) wait() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// until waits for a condition on the leader term, the roster or the state.
func (s *Store) until(ctx context.Context, holds func() bool) error {
	for {
		changed := s.changed.wait()
		if err := s.Err(); err != nil || holds() {
			return err
		}
		select {
		case <-changed:
		case <-s.life.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
