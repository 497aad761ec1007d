package dispatch

import (
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// maxSessions bounds a node's streams to one master. Duplicates still show while a further copy takes a turn.
const maxSessions = 3

var (
	errOthersLeft      = status.Error(codes.Unavailable, "another process that was connected as this node has left")
	errTooManySessions = status.Error(codes.Aborted, "other processes have connected as this node: was its data folder copied?")
)

// Session is one node's stream.
type Session struct {
	// Wake says that the node's record, the list of masters or what is to be sent may have changed.
	Wake <-chan struct{}
	// Dropped says why the stream must end for the sake of the node's newer ones.
	Dropped <-chan error

	dispatcher *Dispatcher
	view       *nodeView
	protocol   uint32
	wake       chan struct{}
	dropped    chan error
	sent       []*pb.Offer
	asked      uint64 // the number of the last question for its grains

	stream *storepb.Stream // replaced, never changed
	probe  string          // the ID of the last ping that tests whether it lives
	probed []uint64        // the node's other streams at that time
}

// Attach marks a node online. Any older session stays: it has died unnoticed, or it is another machine's.
func (d *Dispatcher) Attach(node, address string, protocol uint32) *Session {
	s := &Session{
		dispatcher: d, protocol: protocol, wake: make(chan struct{}, 1), dropped: make(chan error, 1),
		stream: &storepb.Stream{Id: rand.Uint64(), Address: address},
	}
	s.Wake, s.Dropped = s.wake, s.dropped
	s.signal()
	d.mu.Lock()
	defer d.mu.Unlock()
	s.view = d.viewOf(d.self, node)
	if older := s.view.sessions; len(older) == maxSessions {
		older[0].dropped <- errTooManySessions
		s.view.sessions = slices.Delete(older, 0, 1)
	}
	s.view.sessions, s.view.attached = append(s.view.sessions, s), true
	s.view.endReconnectWait(d.clock.now())
	d.publish(s.view)
	return s
}

// Detach ends a session. The newest takes the others with it and leaves the node offline, since one that has died
// unnoticed must not stand for the node, and one that lives comes back at once.
func (s *Session) Detach() {
	d, seen := s.dispatcher, s.view
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.awaitingOffers, s)
	newest := s.isNewest()
	seen.sessions = slices.DeleteFunc(seen.sessions, func(other *Session) bool { return other == s })
	if newest {
		for _, older := range seen.sessions {
			older.dropped <- errOthersLeft
		}
		seen.sessions, seen.attached = nil, false
		seen.expect(d.clock.now())
	}
	d.publish(seen)
}

func (s *Session) isNewest() bool {
	sessions := s.view.sessions
	return len(sessions) > 0 && sessions[len(sessions)-1] == s
}

// publish passes on a change to this master's sessions of a node.
func (p *presence) publish(s *nodeView) {
	s.streams = make([]*storepb.Stream, len(s.sessions))
	for i, session := range s.sessions {
		s.streams[i] = session.stream
	}
	p.changed(s)
}

func (s *Session) signal() { wait.Signal(s.wake) }

// NewOffers returns the offers that this session has not yet been given. While the master is out of touch there are
// none, and the session is woken once it is back.
func (s *Session) NewOffers() []*pb.Offer {
	d := s.dispatcher
	inTouch, offers := d.Store.InTouch(), d.Store.Offers(s.view.node)
	d.mu.Lock()
	defer d.mu.Unlock()
	if !inTouch {
		d.awaitingOffers[s] = true
		return nil
	}
	sent := make(map[string]*pb.Offer, len(s.sent))
	for _, offer := range s.sent {
		sent[offer.Job] = offer
	}
	fresh := slices.DeleteFunc(slices.Clone(offers), func(offer *pb.Offer) bool {
		return sent[offer.Job] != nil && sent[offer.Job].Undo == offer.Undo
	})
	s.sent = offers
	switch expected := !s.view.absentSince.IsZero(); {
	case !s.isNewest():
	case len(fresh) > 0 && !expected:
		s.view.expect(d.clock.now())
		d.changed(s.view)
	case len(offers) == 0 && expected:
		s.view.absentSince = time.Time{}
		d.changed(s.view)
	}
	return fresh
}

// Reoffer forgets that a job was offered, after its claim came at a moment when it could not start, as in a pause.
func (d *Dispatcher) Reoffer(job, node string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, session := range d.sessions(node) {
		session.sent = slices.DeleteFunc(session.sent, func(offer *pb.Offer) bool { return offer.Job == job })
		session.signal()
	}
}

func (d *Dispatcher) wake(node string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.wakeSessions(node)
}

// Answered notes that a node has answered an offer. That does not show that it is at work: only a heartbeat does.
func (d *Dispatcher) Answered(node string) { d.Beat(node, nil) }

// Beat notes a node's heartbeat.
func (d *Dispatcher) Beat(node string, beat *pb.Heartbeat) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, now := d.viewOf(d.self, node), d.clock.now()
	s.absentSince = time.Time{}
	if !s.attached { // a call can outlive the stream
		s.absentSince = now
	}
	if beat != nil {
		s.heard, s.beat = now, beat
	}
	d.changed(s)
}
