package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
)

const (
	connectLimit = 20 * time.Second
	// Window is how much either end may send ahead. Left to gRPC it starts at 64 KiB and takes a round trip for each
	// doubling, and every small message costs a probe and its answer besides.
	Window = 4 << 20
)

// link is one connection to one master. It is never redialled.
type link struct {
	*grpc.ClientConn
	address string
	ctx     context.Context
	drop    context.CancelCauseFunc // closes the link
	local   atomic.Pointer[net.TCPAddr]
	failure atomic.Pointer[error] // which gRPC would only pass on as text
	opened  time.Time
	read    atomic.Int64 // when bytes last arrived, as the time since opened
}

// openLink returns once the master has shaken hands. The context bounds only that.
func openLink(ctx context.Context, address string, config *tls.Config) (*link, error) {
	l := &link{address: address, opened: time.Now()}
	var err error
	l.ClientConn, err = grpc.NewClient("passthrough:///master",
		grpc.WithContextDialer(l.dial),
		grpc.WithTransportCredentials(observedTLS{credentials.NewTLS(config), l}),
		grpc.WithPerRPCCredentials(protocolHeader{}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 20 * time.Second, Timeout: 10 * time.Second}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessage)),
		grpc.WithReadBufferSize(4096),
		grpc.WithStaticStreamWindowSize(Window),
		grpc.WithStaticConnWindowSize(Window),
		grpc.WithIdleTimeout(0),
	)
	if err != nil {
		return nil, err
	}
	l.ctx, l.drop = context.WithCancelCause(context.Background())
	context.AfterFunc(l.ctx, func() { l.Close() })
	if err := l.shakeHands(ctx); err != nil {
		l.drop(err)
		return nil, err
	}
	go func() {
		l.WaitForStateChange(l.ctx, connectivity.Ready)
		l.drop(fmt.Errorf("the connection to %s was lost", address))
	}()
	return l, nil
}

func (l *link) shakeHands(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	l.Connect()
	l.WaitForStateChange(ctx, connectivity.Idle)
	l.WaitForStateChange(ctx, connectivity.Connecting)
	switch {
	case l.GetState() == connectivity.Ready:
		return nil
	case l.failure.Load() != nil:
		return explain(l.address, *l.failure.Load())
	case ctx.Err() != nil:
		return Silent(l.address)
	}
	return hungUp(l.address)
}

func (l *link) dial(ctx context.Context, _ string) (net.Conn, error) {
	if l.local.Load() != nil {
		return nil, errors.New("the connection was lost")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", l.address)
	if err != nil {
		l.failure.Store(&err)
		return nil, err
	}
	l.local.Store(conn.LocalAddr().(*net.TCPAddr))
	return conn, nil
}

// quiet returns how long it is since anything arrived.
func (l *link) quiet() time.Duration { return time.Since(l.opened) - time.Duration(l.read.Load()) }

// probe makes the master say something, and returns the header of its answer. Even a refusal is a sign of life.
func (l *link) probe(ctx context.Context) (header metadata.MD) {
	_, _ = grpc_health_v1.NewHealthClient(l).Check(ctx, &grpc_health_v1.HealthCheckRequest{}, grpc.Header(&header))
	return header
}

type observedTLS struct {
	credentials.TransportCredentials
	link *link
}

func (o observedTLS) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := o.TransportCredentials.ClientHandshake(ctx, authority, observedConn{raw, o.link})
	if err != nil {
		o.link.failure.Store(&err)
	}
	return conn, info, err
}

func (o observedTLS) Clone() credentials.TransportCredentials {
	return observedTLS{o.TransportCredentials.Clone(), o.link}
}

type observedConn struct {
	net.Conn
	link *link
}

func (o observedConn) Read(into []byte) (int, error) {
	n, err := o.Conn.Read(into)
	o.link.read.Store(int64(time.Since(o.link.opened)))
	return n, err
}
