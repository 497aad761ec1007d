// Package wire carries the project's values between processes: connections, encodings and their limits.
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const (
	// MastersHeader carries the addresses of all masters on an answer.
	MastersHeader = "kmaster-masters"
	// MaxMessage bounds one gRPC message.
	MaxMessage = 16 << 20
	// MaxRedial is the longest that a minion waits between attempts to reach a master.
	MaxRedial = 8 * time.Second
)

// Conn is a connection to one of several masters at a time. It learns the others from their answers, and moves on from
// one that dies, falls silent or answers Unavailable. Calls under way then fail as Unavailable, for the caller to repeat.
type Conn struct {
	config    *tls.Config
	maxRedial time.Duration
	stop      context.CancelFunc
	running   sync.WaitGroup
	wanted    chan struct{} // somebody waits for a link

	mu      sync.Mutex
	masters addressList
	current *link
	links   uint64        // how many there have been
	failure error         // of the latest attempt
	changed chan struct{} // closed and replaced when current or failure changes; nil once the Conn is closed
}

// Dial prepares a connection, which waits at most maxRedial between attempts. It sends nothing until it is used.
func Dial(addresses []string, config *tls.Config, maxRedial time.Duration) (*Conn, error) {
	if len(addresses) == 0 {
		return nil, errNoAddress
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &Conn{
		config: config, maxRedial: maxRedial, stop: stop, masters: newAddressList(addresses),
		wanted: make(chan struct{}, 1), changed: make(chan struct{}),
	}
	c.running.Go(func() { c.keepLinked(ctx) })
	return c, nil
}

// Another prepares a second connection to the same masters, which shares no socket with this one.
func (c *Conn) Another(maxRedial time.Duration) (*Conn, error) {
	return Dial(c.Masters(), c.config, maxRedial)
}

// Close ends the connection and its calls.
func (c *Conn) Close() error {
	c.stop()
	c.running.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
	return nil
}

// Ready waits until a master answers. It tells failed, if that is not nil, of attempts that fail, and gives up if that
// returns an error.
func (c *Conn) Ready(ctx context.Context, failed func(error) error) error {
	_, err := c.await(ctx, failed)
	return err
}

func (c *Conn) await(ctx context.Context, failed func(error) error) (*link, error) {
	for waited := false; ; waited = true {
		c.mu.Lock()
		l, failure, changed := c.current, c.failure, c.changed
		c.mu.Unlock()
		switch {
		case changed == nil:
			return nil, net.ErrClosed
		case l != nil && l.ctx.Err() == nil:
			return l, nil
		case waited && failure != nil && failed != nil:
			if err := failed(failure); err != nil {
				return nil, err
			}
		}
		select {
		case c.wanted <- struct{}{}:
		default:
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// publish tells those who wait of a new link, or why there is none.
func (c *Conn) publish(l *link, failure error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current, c.failure = l, failure
	if l != nil {
		c.links++
	}
	close(c.changed)
	c.changed = make(chan struct{})
}

// Links counts the connections made so far. Two calls reached the same master if it has not risen between them.
func (c *Conn) Links() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.links
}

// Master returns the address of the master in use, or "".
func (c *Conn) Master() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil {
		return ""
	}
	return c.current.address
}

// LocalAddress returns the IP address from which the master in use was reached, or "".
func (c *Conn) LocalAddress() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil {
		return ""
	}
	return c.current.local.Load().IP.String()
}

// forCall returns the link for a call, which fails with the first attempt to make one.
func (c *Conn) forCall(ctx context.Context) (*link, error) {
	l, err := c.await(ctx, func(failure error) error { return status.Error(codes.Unavailable, failure.Error()) })
	if errors.Is(err, net.ErrClosed) {
		return nil, status.Error(codes.Canceled, "the connection is closed")
	} else if err != nil && ctx.Err() != nil {
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	return l, err
}

// Invoke makes a unary call.
func (c *Conn) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	l, err := c.forCall(ctx)
	if err != nil {
		return err
	}
	var header metadata.MD
	err = callAtNeededProtocol(ctx, request, func(ctx context.Context) error {
		return l.Invoke(ctx, method, request, response, append([]grpc.CallOption{grpc.Header(&header)}, options...)...)
	})
	c.learn(header)
	return c.handleError(ctx, l, err)
}

// NewStream begins a streaming call.
func (c *Conn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	l, err := c.forCall(ctx)
	if err != nil {
		return nil, err
	}
	opened, err := l.NewStream(ctx, desc, method, options...)
	if err != nil {
		return nil, c.handleError(ctx, l, err)
	}
	return &stream{ClientStream: opened, ctx: ctx, conn: c, link: l}, nil
}

// handleError returns the error that a call's caller should see, and leaves a master that cannot serve.
func (c *Conn) handleError(ctx context.Context, l *link, err error) error {
	code := status.Code(err)
	if code == codes.Unavailable && len(c.others(l)) > 0 {
		l.drop(err)
	}
	if code == codes.Canceled && ctx.Err() == nil && l.ctx.Err() != nil {
		// Only the words carry over: what the master said of another call need not hold for this one.
		return status.Error(codes.Unavailable, status.Convert(context.Cause(l.ctx)).Message())
	}
	return err
}

type stream struct {
	grpc.ClientStream
	ctx     context.Context
	conn    *Conn
	link    *link
	greeted bool
}

func (s *stream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	if !s.greeted {
		s.greeted = true
		header, _ := s.Header() // a stream that failed early has none
		s.conn.learn(header)
	}
	return s.conn.handleError(s.ctx, s.link, err)
}
