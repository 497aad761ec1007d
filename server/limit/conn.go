package limit

import (
	"crypto/sha256"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/credentials"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/wait"
)

var (
	errNoRoom  = errors.New("past the limit of connections without a certificate")
	errTooMuch = errors.New("past the limit of bytes from a caller without a certificate")
)

// Credentials puts every connection that passes through inner under the limits.
// Inner must refuse a certificate that the cluster has not issued.
func (l *Limiter) Credentials(inner credentials.TransportCredentials) credentials.TransportCredentials {
	return limitedCredentials{inner, l}
}

type limitedCredentials struct {
	credentials.TransportCredentials
	limiter *Limiter
}

func (g limitedCredentials) Clone() credentials.TransportCredentials {
	return limitedCredentials{g.TransportCredentials.Clone(), g.limiter}
}

func (g limitedCredentials) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	c, err := g.limiter.enter(raw)
	if err != nil {
		return nil, nil, err
	}
	secured, info, err := g.TransportCredentials.ServerHandshake(c)
	c.releaseCPU()
	if err == nil {
		err = c.identify(info)
	}
	if err != nil {
		c.Close()
		return nil, nil, err
	}
	return secured, info, nil
}

// conn is a connection, below TLS.
type conn struct {
	net.Conn
	limiter *Limiter
	source  netip.Prefix
	gone    chan struct{}
	once    sync.Once

	share           *share        // nil during the handshake; set once, under the Limiter's lock
	unauthenticated bool          // it is in the Limiter's list of those
	since           time.Duration // when it was opened, plus the time that the master has kept it waiting
	pauses          int           // how many things it is waiting for the master to do
	hasCPU          bool          // the handshake holds a token
}

// sourceOf takes an IPv6 network for one source, since one host can use all of its addresses.
func sourceOf(address net.Addr) netip.Prefix {
	parsed, _ := netip.ParseAddrPort(address.String())
	ip := parsed.Addr().Unmap()
	source, _ := ip.Prefix(min(64, ip.BitLen()))
	return source
}

func (l *Limiter) admit(raw net.Conn) (*conn, error) {
	c := &conn{Conn: raw, limiter: l, source: sourceOf(raw.RemoteAddr()), since: l.now(), unauthenticated: true, gone: make(chan struct{})}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, net.ErrClosed
	}
	if candidates := l.bySource[c.source]; len(candidates) >= maxUnauthenticatedPerSource || len(l.unauthenticated) >= maxUnauthenticated {
		if len(candidates) < maxUnauthenticatedPerSource {
			candidates = l.unauthenticated
		}
		// Idle connections cannot keep others out, and in a rush those that got in have time to finish.
		at := slices.IndexFunc(candidates, func(other *conn) bool { return other.pauses == 0 && c.since-other.since >= handshakeTimeout })
		q := l.queues[c.source]
		if at < 0 || q != nil && !q.evictions.Try(evictionsPerQueue, c.since) {
			return nil, errNoRoom
		}
		l.hit("handshakes")
		candidates[at].drop()
	}
	l.conns[raw.RemoteAddr()], l.unauthenticated = c, append(l.unauthenticated, c)
	l.bySource[c.source] = append(l.bySource[c.source], c)
	return c, nil
}

// identify gives the connection its caller's share.
func (c *conn) identify(info credentials.AuthInfo) error {
	l := c.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	if !c.unauthenticated {
		return net.ErrClosed
	}
	secured, _ := info.(credentials.TLSInfo)
	if chain := secured.State.PeerCertificates; len(chain) == 0 || time.Now().After(chain[0].NotAfter) {
		c.share = &share{allowance: &noCertificate}
	} else {
		c.leaveUnauthenticated()
		c.share = l.shareOf(sha256.Sum256(chain[0].RawSubjectPublicKeyInfo), allowanceOf(pki.IdentityOf(chain[0]).Role))
	}
	if len(c.share.conns) >= c.share.maxConns {
		l.hit("connections")
		c.share.conns[0].drop() // it may have died unnoticed
	}
	c.share.conns = append(c.share.conns, c)
	return nil
}

func (c *conn) leaveUnauthenticated() {
	if !c.unauthenticated {
		return
	}
	l := c.limiter
	l.unauthenticated, c.unauthenticated = c.outOf(l.unauthenticated), false
	l.bySource[c.source] = c.outOf(l.bySource[c.source])
	if len(l.bySource[c.source]) == 0 {
		delete(l.bySource, c.source)
	}
	if q := l.queues[c.source]; q != nil {
		wait.Signal(q.vacancy)
	}
}

func (c *conn) outOf(conns []*conn) []*conn {
	return slices.DeleteFunc(conns, func(other *conn) bool { return other == c })
}

// drop must be called with the Limiter's lock held.
func (c *conn) drop() {
	c.once.Do(func() {
		c.leaveUnauthenticated()
		delete(c.limiter.conns, c.RemoteAddr())
		if c.share != nil {
			c.share.conns = c.outOf(c.share.conns)
		}
		close(c.gone)
		c.Conn.Close()
	})
}

func (c *conn) Close() error {
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	c.drop()
	return nil
}

// Read and Write close the connection at an error, after which gRPC may close only the socket beneath.
func (c *conn) Read(p []byte) (int, error) {
	c.releaseCPU()
	n, err := c.Conn.Read(p)
	switch {
	case err != nil:
	case c.share == nil:
		err = c.acquireCPU()
	default:
		err = c.countBytes(n)
	}
	if err != nil {
		c.Close()
		return 0, err
	}
	return n, nil
}

func (c *conn) Write(p []byte) (int, error) {
	c.releaseCPU()
	n, err := c.Conn.Write(p)
	if err != nil {
		c.Close()
	}
	return n, err
}

// acquireCPU waits for a turn at the processors. A handshake has it only from a read to its next use of the network,
// so a slow client holds up nobody, and a rush leaves time for Raft and for those who are connected.
func (c *conn) acquireCPU() error {
	defer c.pauseTimeout()()
	select {
	case c.limiter.cpuSlots <- struct{}{}:
		c.hasCPU = true
		return nil
	case <-c.gone:
		return net.ErrClosed
	}
}

// pauseTimeout stops the handshake timeout from running while the delay is the master's own.
func (c *conn) pauseTimeout() (end func()) {
	l := c.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	c.pauses++
	if c.pauses == 1 {
		c.since -= l.now()
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		c.pauses--
		if c.pauses == 0 {
			c.since += l.now()
		}
	}
}

func (c *conn) releaseCPU() {
	if c.hasCPU {
		c.hasCPU = false
		<-c.limiter.cpuSlots
	}
}

// countBytes counts bytes as they arrive, because gRPC reads a whole message before any interceptor sees it.
func (c *conn) countBytes(n int) error {
	l, s := c.limiter, c.share
	if s.byteRate == noRate {
		return nil
	}
	l.mu.Lock()
	s.held += n
	tooMuch, wait := s.held > s.maxHeld, s.bytes.Take(s.byteRate, float64(n), l.now())
	l.mu.Unlock()
	if tooMuch {
		l.hit("message_size")
		return errTooMuch
	}
	if !l.pause("bytes", wait, c.gone) {
		return net.ErrClosed
	}
	return nil
}
