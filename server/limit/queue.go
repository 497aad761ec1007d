package limit

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"

	"kmaster/internal/base/rate"
)

// queue is the connections from one source that wait for room among the unauthenticated. Nothing is read from them, so a wait
// costs neither side anything, where a refusal costs the caller a new connection and new keys each time.
type queue struct {
	front   chan struct{} // held by the one that is next
	vacancy chan struct{} // an unauthenticated connection from the source has left
	length  int
	// Callers that are slow because they all came at once would otherwise keep evicting each other, and none would finish.
	evictions rate.Bucket
}

// spareFiles is how many connections the master may hold and still let more wait: it needs files for its own work.
func spareFiles() int {
	var files syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // with no answer, nobody waits
	return int(min(files.Cur, 1<<30) / 4 * 3)
}

// enter admits a connection, after those from its source that came before it.
func (l *Limiter) enter(raw net.Conn) (*conn, error) {
	source := sourceOf(raw.RemoteAddr())
	l.mu.Lock()
	open := l.queues[source] == nil
	l.mu.Unlock()
	if open {
		if c, err := l.admit(raw); !errors.Is(err, errNoRoom) {
			return c, err
		}
	}
	l.hit("handshakes")
	q := l.enqueue(source)
	if q == nil {
		return nil, errNoRoom
	}
	defer l.dequeue(source)
	late := time.After(longestWait)
	select {
	case q.front <- struct{}{}:
		defer func() { <-q.front }()
	case <-late:
		return nil, errNoRoom
	}
	for {
		if c, err := l.admit(raw); !errors.Is(err, errNoRoom) {
			return c, err
		}
		select {
		case <-q.vacancy:
		case <-time.After(handshakeTimeout / 20): // by when one may have to make way, or another source have made room
		case <-late:
			return nil, errNoRoom
		}
	}
}

// enqueue returns nil if too many wait.
func (l *Limiter) enqueue(source netip.Prefix) *queue {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting >= min(maxWaiting, l.files-len(l.conns)) {
		return nil
	}
	if l.queues[source] == nil {
		l.queues[source] = &queue{front: make(chan struct{}, 1), vacancy: make(chan struct{}, 1)}
	}
	l.waiting++
	l.queues[source].length++
	return l.queues[source]
}

func (l *Limiter) dequeue(source netip.Prefix) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting--
	l.queues[source].length--
	if l.queues[source].length == 0 {
		delete(l.queues, source)
	}
}
