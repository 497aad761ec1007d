package dispatch

import (
	"context"
	"slices"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// Duplicates are machines that run with one identity. A second stream does not show them, as the first may have died
// unnoticed. But a minion ends its stream before it opens another, so two streams belong to duplicates if each has
// answered a ping that was sent once the other was known. That needs no clock, and any minion answers a ping.

// probeTime is long enough for the masters to tell each other of two streams, and then of their answers.
const probeTime = 4 * exchangeInterval

// streams lists a node's streams at all masters.
func (p *presence) streams(node string) (streams []*storepb.Stream) {
	for _, s := range p.nodes[node] {
		if s.attached {
			streams = append(streams, s.streams...)
		}
	}
	return streams
}

// compareStreams has a node's streams probed if it has several, and notes what they have shown.
func (p *presence) compareStreams(node string) {
	streams := p.streams(node)
	if len(streams) < 2 {
		delete(p.duplicates, node)
		return
	}
	for _, session := range p.sessions(node) {
		if session.hasUnprobedStream(streams) {
			session.view.overlapped = time.Now()
			session.signal()
		}
	}
	var addresses []string
	for _, a := range streams {
		if slices.ContainsFunc(streams, func(b *storepb.Stream) bool {
			return slices.Contains(a.Outlived, b.Id) && slices.Contains(b.Outlived, a.Id)
		}) {
			addresses = append(addresses, a.Address)
		}
	}
	if len(addresses) == 0 {
		delete(p.duplicates, node)
		return
	}
	slices.Sort(addresses)
	if p.duplicates[node] == nil {
		p.foundDuplicates(node, addresses)
	}
	p.duplicates[node] = addresses
}

func (s *Session) hasUnprobedStream(streams []*storepb.Stream) bool {
	return slices.ContainsFunc(streams, func(other *storepb.Stream) bool {
		return other.Id != s.stream.Id && !slices.Contains(s.probed, other.Id)
	})
}

// Probe returns a ping to send if the node has gained another stream, or nil.
func (s *Session) Probe() *pb.Offer {
	d := s.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	streams := d.streams(s.view.node)
	if !s.hasUnprobedStream(streams) {
		return nil
	}
	s.probe, s.probed = pki.NewID(), nil
	for _, other := range streams {
		if other.Id != s.stream.Id {
			s.probed = append(s.probed, other.Id)
		}
	}
	return &pb.Offer{Job: s.probe, Ping: true}
}

// TakePong reports whether a pong answers the session's probe rather than a job.
func (s *Session) TakePong(id string) bool {
	d := s.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	if id != s.probe {
		return false
	}
	s.stream = &storepb.Stream{Id: s.stream.Id, Address: s.stream.Address, Outlived: s.probed}
	d.publish(s.view)
	return true
}

// Duplicates returns the addresses of the machines that are connected as one node, or nil if there is at most one.
func (d *Dispatcher) Duplicates(node string) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.duplicates[node]
}

// AwaitDuplicates gives the same addresses, but first waits for streams that have only just overlapped to answer.
func (d *Dispatcher) AwaitDuplicates(ctx context.Context, node string) []string {
	for {
		d.mu.Lock()
		duplicates, here := d.duplicates[node], d.find(d.self, node)
		open := duplicates == nil && here != nil && time.Since(here.overlapped) < probeTime && len(d.streams(node)) > 1
		d.mu.Unlock()
		if !open || wait.Sleep(ctx, refreshPause) != nil {
			return duplicates
		}
	}
}
