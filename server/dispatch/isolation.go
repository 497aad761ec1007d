package dispatch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kmaster/internal/api/wire"
	"kmaster/server/cluster"
)

const (
	// After a restart, the fleet's handshakes queue up.
	handshakeTime = 5 * time.Millisecond
	// isolationLimit is longer than an election, which should move no node.
	isolationLimit = 3 * time.Second
)

// ErrIsolated is why a master that has been out of touch for a while ends its streams.
var ErrIsolated = fmt.Errorf("%w: this master has lost touch with the leader", cluster.ErrNoQuorum)

func (d *Dispatcher) timeToReturn() time.Duration {
	return wire.MaxRedial + time.Duration(d.Store.NodeCount())*handshakeTime
}

// watchIsolation follows whether this master is part of a working cluster.
func (d *Dispatcher) watchIsolation(ctx context.Context) {
	last, isolated := time.Now(), false
	every(ctx, sweepInterval, func() {
		d.noteMasters()
		inTouch, grace := d.Store.InTouch(), d.timeToReturn()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.clock.now()
		d.clock.stopped, d.grace = !inTouch, grace
		if !isolated && time.Since(last) > isolationLimit {
			d.allowReconnect(func(master string) bool { return master == d.self })
			if !inTouch {
				isolated = true
				close(d.isolated)
			}
		}
		if !inTouch {
			return
		}
		last = time.Now()
		if isolated {
			isolated, d.isolated = false, make(chan struct{})
		}
		for session := range d.awaitingOffers {
			session.signal()
		}
		clear(d.awaitingOffers)
	})
}

// Isolated returns a channel that is closed once this master has been out of touch for longer than an election takes.
func (d *Dispatcher) Isolated() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.isolated
}

func (d *Dispatcher) noteMasters() {
	var addresses []string
	for _, master := range d.Store.Masters() {
		addresses = append(addresses, master.Address)
	}
	slices.Sort(addresses)
	d.mu.Lock()
	defer d.mu.Unlock()
	if slices.Equal(addresses, d.masters) {
		return
	}
	d.masters = addresses
	d.each(func(s *nodeView) {
		for _, session := range s.sessions {
			session.signal()
		}
	})
}

// Masters returns the addresses of all masters, sorted. Sessions are woken when they change.
func (d *Dispatcher) Masters() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.masters
}
