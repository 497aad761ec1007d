package dispatch

import (
	"slices"
	"time"

	pb "kmaster/proto/kmaster/v1"
)

// presence is what this master has seen of a node since it started.
type presence struct {
	session     *Session
	absentSince time.Time // when it left, or was made an offer that it has not answered; zero if neither
	heard       time.Time // its last heartbeat, claim or result
	beat        *pb.Heartbeat
}

// Session is one node's stream.
type Session struct {
	// Wake says that the node's record or offers may have changed.
	Wake <-chan struct{}
	// Replaced is closed when the same node attaches again.
	Replaced <-chan struct{}

	dispatcher     *Dispatcher
	node           string
	wake, replaced chan struct{}
	sent           []*pb.Offer
}

// of must be called with the lock held.
func (d *Dispatcher) of(node string) *presence {
	if d.nodes[node] == nil {
		d.nodes[node] = &presence{}
	}
	return d.nodes[node]
}

// Attach marks a node online. A newer session wins, since the older may be a connection that died unnoticed.
func (d *Dispatcher) Attach(node string) *Session {
	s := &Session{dispatcher: d, node: node, wake: make(chan struct{}, 1), replaced: make(chan struct{})}
	s.Wake, s.Replaced = s.wake, s.replaced
	s.wake <- struct{}{}
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.of(node)
	if p.session != nil {
		close(p.session.replaced)
	}
	p.session = s
	return s
}

// Detach marks the node offline, unless it has attached again.
func (s *Session) Detach() {
	d := s.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	if p := d.nodes[s.node]; p != nil && p.session == s {
		p.session = nil
		p.expect()
	}
}

func (p *presence) expect() {
	if p.absentSince.IsZero() {
		p.absentSince = time.Now()
	}
}

// NewOffers returns the offers that this session has not yet been given.
func (s *Session) NewOffers() []*pb.Offer {
	d := s.dispatcher
	offers := d.store.Offers(s.node)
	fresh := slices.DeleteFunc(slices.Clone(offers), func(offer *pb.Offer) bool {
		return slices.ContainsFunc(s.sent, func(sent *pb.Offer) bool { return sent.Job == offer.Job })
	})
	s.sent = offers
	d.mu.Lock()
	defer d.mu.Unlock()
	if p := d.of(s.node); len(fresh) > 0 {
		p.expect()
	} else if len(offers) == 0 && p.session == s {
		p.absentSince = time.Time{}
	}
	return fresh
}

func (d *Dispatcher) wake(node string) {
	removed := d.store.Node(node) == nil
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.nodes[node]
	if p != nil && p.session != nil {
		select {
		case p.session.wake <- struct{}{}:
		default:
		}
	}
	if removed {
		delete(d.nodes, node)
	}
}

// Heard notes a sign of life from a node.
func (d *Dispatcher) Heard(node string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.of(node).hear()
}

func (p *presence) hear() {
	p.heard, p.absentSince = time.Now(), time.Time{}
	if p.session == nil { // a call can outlive the stream
		p.absentSince = p.heard
	}
}

// Beat notes a node's heartbeat.
func (d *Dispatcher) Beat(node string, beat *pb.Heartbeat) {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.of(node)
	p.hear()
	p.beat = beat
}

// Online reports whether a node holds a stream.
func (d *Dispatcher) Online(node string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.nodes[node] != nil && d.nodes[node].session != nil
}

// Progress returns how far some of a job's running nodes have come.
func (d *Dispatcher) Progress(job string, limit int) map[string]*pb.Progress {
	running := d.store.Running(job, limit)
	progress := make(map[string]*pb.Progress, len(running))
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, node := range running {
		progress[node] = &pb.Progress{}
		if p := d.nodes[node]; p != nil && p.beat.GetJob() == job {
			progress[node] = p.beat.Progress
		}
	}
	return progress
}
