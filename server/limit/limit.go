// Package limit keeps each caller of a master to its share, so that one bad client leaves the others served.
//
// A caller past a rate is made to wait. One past a count gets codes.Unavailable or loses a connection, and both are
// what callers retry, so a limit slows an honest caller and never fails it.
//
// A connection counts as unauthenticated until it has shown a current certificate, and there is room for only so many
// of those, from one source and in all:
//
//	accepted ──► is there room? ── no ──► its source's queue ── 10 s ──► refused
//	                 │ yes                       │ first in the queue: takes a vacancy, or evicts
//	                 ▼                           │ a connection that is past its handshake timeout
//	           unauthenticated ◄─────────────────┘
//	                 │ TLS handshake: holds a CPU slot from each read to its next use of the network
//	                 ├── a current certificate ──► its key's share; the room is free again
//	                 └── none, or expired ───────► a small share of its own; it keeps the room, and can be evicted
//
// The timeout is paused while the delay is the master's own: a wait for a CPU slot, or the commit of an enrolment.
// queue.go has the first row, conn.go the rest, and calls.go what a share then limits.
package limit

import (
	"hash/maphash"
	"maps"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"time"

	"kmaster/internal/base/rate"
)

// Limiter is the limits of one master.
type Limiter struct {
	hit      func(limit string)
	began    time.Time
	cpuSlots chan struct{} // holds a token for each handshake that is using a processor
	seed     maphash.Seed
	files    int // see spareFiles

	mu              sync.Mutex
	closed          bool
	conns           map[net.Addr]*conn // by the very value of RemoteAddr, which gRPC hands to each call
	unauthenticated []*conn            // the connections that have shown no certificate, oldest first
	bySource        map[netip.Prefix][]*conn
	queues          map[netip.Prefix]*queue
	waiting         int                 // in all queues
	shares          map[[32]byte]*share // by the hash of a public key: a removed node cannot spend its successor's
	sweepAt         int
	failures        [1024]rate.Bucket // sources share these, so that any number of them costs no memory
}

// New returns a Limiter that calls hit, which must not block, with the name of a limit each time that it takes effect.
func New(hit func(limit string)) *Limiter {
	return &Limiter{
		hit: hit, began: time.Now(), seed: maphash.MakeSeed(), files: spareFiles(), queues: map[netip.Prefix]*queue{},
		cpuSlots: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)*3/4)),
		conns:    map[net.Addr]*conn{}, bySource: map[netip.Prefix][]*conn{}, shares: map[[32]byte]*share{},
	}
}

func (l *Limiter) now() time.Duration { return time.Since(l.began) }

// Close ends the handshakes in progress, which gRPC would wait for as it stops, and admits no more.
func (l *Limiter) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for _, c := range l.conns {
		if c.share == nil {
			c.drop()
		}
	}
}

// share is what one caller is using. The Limiter's lock guards it.
type share struct {
	*allowance
	conns []*conn // oldest first
	calls int
	held  int // bytes read since it last had no call open
	bytes rate.Bucket
	spent [costs]rate.Bucket
}

// shareOf keeps a share across connections, so that reconnecting earns nothing.
func (l *Limiter) shareOf(key [32]byte, allowed *allowance) *share {
	if l.shares[key] == nil {
		if len(l.shares) >= l.sweepAt {
			now := l.now()
			maps.DeleteFunc(l.shares, func(_ [32]byte, s *share) bool { return s.unused(now) })
			l.sweepAt = 2*len(l.shares) + 64
		}
		l.shares[key] = &share{allowance: allowed}
	}
	return l.shares[key]
}

func (s *share) unused(now time.Duration) bool {
	for i := range s.spent {
		if !s.spent[i].Full(now) {
			return false
		}
	}
	return len(s.conns) == 0 && s.calls == 0 && s.bytes.Full(now)
}

// pause waits out a limit. It reports false if done is closed first.
func (l *Limiter) pause(limit string, wait time.Duration, done <-chan struct{}) bool {
	if wait == 0 {
		return true
	}
	l.hit(limit)
	select {
	case <-time.After(wait):
		return true
	case <-done:
		return false
	}
}
