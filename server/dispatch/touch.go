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
	// strandLimit is longer than an election, which should move no node.
	strandLimit = 3 * time.Second
)

// ErrStranded is why a master that has been out of touch for a while ends its streams.
var ErrStranded = fmt.Errorf("%w: this master has lost touch with the leader", cluster.ErrNoQuorum)

func (d *Dispatcher) timeToReturn() time.Duration {
	return wire.MaxRedial + time.Duration(d.Store.NodeCount())*handshakeTime
}

// keepInTouch follows whether this master is part of a working cluster.
func (d *Dispatcher) keepInTouch(ctx context.Context) {
	last, stranded := time.Now(), false
	every(ctx, sweepInterval, func() {
		d.noteMasters()
		inTouch, grace := d.Store.InTouch(), d.timeToReturn()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.clock.now()
		d.clock.stopped, d.grace = !inTouch, grace
		if !stranded && time.Since(last) > strandLimit {
			d.excuse(func(master string) bool { return master == d.self })
			if stranded = !inTouch; stranded {
				close(d.stranded)
			}
		}
		if !inTouch {
			return
		}
		last = time.Now()
		if stranded {
			stranded, d.stranded = false, make(chan struct{})
		}
		for session := range d.held {
			session.rouse()
		}
		clear(d.held)
	})
}

// Stranded returns a channel that is closed once this master has been out of touch for longer than an election takes.
func (d *Dispatcher) Stranded() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stranded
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
	d.each(func(s *sighting) {
		for _, session := range s.sessions {
			session.rouse()
		}
	})
}

// Masters returns the addresses of all masters, sorted. Sessions are woken when they change.
func (d *Dispatcher) Masters() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.masters
}
