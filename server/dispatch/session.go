package dispatch

import (
	"slices"
	"time"

	"kmaster/internal/pace"
	pb "kmaster/proto/kmaster/v1"
)

// Session is one node's stream.
type Session struct {
	// Wake says that the node's record, its offers or the list of masters may have changed.
	Wake <-chan struct{}
	// Replaced is closed when the same node attaches to this master again.
	Replaced <-chan struct{}

	dispatcher     *Dispatcher
	sighting       *sighting
	wake, replaced chan struct{}
	sent           []*pb.Offer
}

// Attach marks a node online. A newer session wins, since the older may be a connection that died unnoticed.
func (d *Dispatcher) Attach(node string) *Session {
	s := &Session{dispatcher: d, wake: make(chan struct{}, 1), replaced: make(chan struct{})}
	s.Wake, s.Replaced = s.wake, s.replaced
	s.rouse()
	d.mu.Lock()
	defer d.mu.Unlock()
	s.sighting = d.sighting(d.self, node)
	if old := s.sighting.session; old != nil {
		close(old.replaced)
	}
	s.sighting.session, s.sighting.attached = s, true
	s.sighting.endExcuse(d.clock.now())
	d.changed(s.sighting)
	return s
}

// Detach marks the node offline, unless it has attached again.
func (s *Session) Detach() {
	d := s.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.held, s)
	if s.sighting.session == s {
		s.sighting.session, s.sighting.attached = nil, false
		s.sighting.expect(d.clock.now())
		d.changed(s.sighting)
	}
}

func (s *Session) rouse() { pace.Signal(s.wake) }

// NewOffers returns the offers that this session has not yet been given. While the master is out of touch there are
// none, and the session is woken once it is back.
func (s *Session) NewOffers() []*pb.Offer {
	d := s.dispatcher
	inTouch, offers := d.Store.InTouch(), d.Store.Offers(s.sighting.node)
	d.mu.Lock()
	defer d.mu.Unlock()
	if !inTouch {
		d.held[s] = true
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
	switch expected := !s.sighting.absentSince.IsZero(); {
	case len(fresh) > 0 && !expected:
		s.sighting.expect(d.clock.now())
		d.changed(s.sighting)
	case len(offers) == 0 && expected && s.sighting.session == s:
		s.sighting.absentSince = time.Time{}
		d.changed(s.sighting)
	}
	return fresh
}

// Reoffer forgets that a job was offered, after its claim came at a moment when it could not start, as in a pause.
func (d *Dispatcher) Reoffer(job, node string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s := d.find(d.self, node); s != nil && s.session != nil {
		s.session.sent = slices.DeleteFunc(s.session.sent, func(offer *pb.Offer) bool { return offer.Job == job })
		s.session.rouse()
	}
}

func (d *Dispatcher) wake(node string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s := d.find(d.self, node); s != nil && s.session != nil {
		s.session.rouse()
	}
}

// Answered notes that a node has answered an offer. That does not show that it is at work: only a heartbeat does.
func (d *Dispatcher) Answered(node string) { d.Beat(node, nil) }

// Beat notes a node's heartbeat.
func (d *Dispatcher) Beat(node string, beat *pb.Heartbeat) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, now := d.sighting(d.self, node), d.clock.now()
	if s.absentSince = (time.Time{}); !s.attached { // a call can outlive the stream
		s.absentSince = now
	}
	if beat != nil {
		s.heard, s.beat = now, beat
	}
	d.changed(s)
}
