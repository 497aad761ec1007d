package fsm

import (
	"cmp"
	"iter"
	"slices"

	"kmaster/internal/api/event"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/nodefacts"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// EventQuery selects events.
type EventQuery struct {
	Since *uint64  // the cursor of the event before the first; nil for all that are kept
	Types []string // globs, of which one must match, if there are any
	User  *pb.User // a limited operator gets only the events of their own nodes and jobs
}

// LastCursor returns the cursor of the newest event.
func (s *State) LastCursor() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.events.lastCursor
}

// HasSentEvent reports whether the feed has the event of a node's request.
func (s *State) HasSentEvent(node string, request uint64) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.events.requests[sentRequest{node, request}]
}

// Events returns what a query selects from the feed as it stands, and the cursor of its end. The caller may change the
// events, and holds up nothing however slowly it reads them.
func (s *State) Events(query EventQuery) (iter.Seq[*pb.Event], uint64, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	logged := s.events.events
	if query.Since != nil {
		if err := s.events.checkCursor(*query.Since, query.Types); err != nil {
			return nil, 0, err
		}
		first, _ := slices.BinarySearchFunc(logged, *query.Since+1, func(e loggedEvent, cursor uint64) int { return cmp.Compare(e.cursor, cursor) })
		logged = logged[first:]
	}
	maySee, err := s.eventsVisibleTo(query.User)
	return func(yield func(*pb.Event) bool) {
		for _, e := range logged {
			if stored := e.unpack(); query.matches(stored.Event) && maySee(stored) && !yield(stored.Event) {
				return
			}
		}
	}, s.events.lastCursor, err
}

func (q EventQuery) matches(e *pb.Event) bool {
	return len(q.Types) == 0 || slices.ContainsFunc(q.Types, func(glob string) bool { return event.Matches(glob, e) })
}

// checkCursor refuses a cursor after which an event of one of the types may be missing.
func (l *eventLog) checkCursor(cursor uint64, types []string) error {
	switch {
	case cursor > l.lastCursor:
		return Refuse("no event has the cursor %d: is it from another cluster?", cursor)
	case l.mayHavePruned(cursor, types):
		return wire.WithCode(wire.EventsPruned, Refuse(
			"some of the events after the cursor %d have been pruned, or lost in a restore: leave out --since to see all that are kept", cursor))
	}
	return nil
}

// eventsVisibleTo returns the rule for a user, which takes the lock by itself.
func (s *State) eventsVisibleTo(user *pb.User) (func(*storepb.StoredEvent) bool, error) {
	if !IsLimited(user) {
		return func(*storepb.StoredEvent) bool { return true }, nil
	}
	scope, err := ParseScope(user.Rights.Target)
	return func(stored *storepb.StoredEvent) bool {
		e := stored.Event
		at := e.Time.AsTime()
		if e.Node == "" { // an earlier user may have had the same name
			return e.User == user.Name && !at.Before(user.Created.AsTime())
		}
		facts := nodefacts.Facts{ID: e.Node, Roles: stored.Roles, Provider: stored.Provider}
		if e.Type != event.NodeRemoved {
			node := s.Node(e.Node)
			if node == nil || at.Before(node.Enrolled.AsTime()) { // or an earlier node the same ID
				return false
			}
			facts = FactsOf(node)
		}
		within, err := facts.Matches(scope)
		return within && err == nil
	}, err
}
