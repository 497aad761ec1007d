// Package wire carries the project's values between processes: connections, encodings and their limits.
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
)

const (
	// Protocol rises with each change that an older peer could misread.
	Protocol = 1
	// ProtocolHeader carries the caller's protocol on every call.
	ProtocolHeader = "kmaster-protocol"
	// MaxMessage bounds one gRPC message.
	MaxMessage = 16 << 20
	// MaxRedial is the longest that a minion waits between attempts to reach a master.
	MaxRedial = 8 * time.Second
)

// Conn is a connection to whichever of several masters answers. It redials by itself, with jittered backoff.
type Conn struct {
	*grpc.ClientConn
	failures chan error
	local    atomic.Pointer[net.TCPAddr]
}

// Addresses reads lists of HOST:PORT, each of which may hold several, separated by commas.
func Addresses(lists []string) ([]string, error) {
	var addresses []string
	for address := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if address = strings.TrimSpace(address); address == "" {
			continue
		}
		host, port, _ := net.SplitHostPort(address)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
			return nil, fmt.Errorf("the master address %q is not HOST:PORT, such as master.example.com:4515", address)
		}
		addresses = append(addresses, address)
	}
	if len(addresses) == 0 {
		return nil, errors.New("no master is given: pass --master HOST:PORT")
	}
	return addresses, nil
}

// Dial prepares a connection, which waits at most maxRedial between attempts. It sends nothing until it is used.
func Dial(addresses []string, config *tls.Config, maxRedial time.Duration) (*Conn, error) {
	conn := &Conn{failures: make(chan error, 1)}
	var state resolver.State
	for _, address := range addresses {
		state.Addresses = append(state.Addresses, resolver.Address{Addr: address})
	}
	masters := manual.NewBuilderWithScheme("kmaster")
	masters.InitialState(state)

	const jitter = 0.5
	var err error
	conn.ClientConn, err = grpc.NewClient("kmaster:///master",
		grpc.WithResolvers(masters),
		grpc.WithContextDialer(conn.dial),
		grpc.WithTransportCredentials(observedTLS{credentials.NewTLS(config), conn}),
		grpc.WithPerRPCCredentials(protocolHeader{}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{
				BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: jitter,
				MaxDelay: time.Duration(float64(maxRedial) / (1 + jitter)),
			},
			MinConnectTimeout: 20 * time.Second,
		}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 20 * time.Second, Timeout: 10 * time.Second}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessage)),
		grpc.WithReadBufferSize(4096),
	)
	return conn, err
}

// Ready waits until a master answers. It tells failed of each attempt that fails, and gives up if that returns an error.
// Only one caller at a time may pass a function.
func (c *Conn) Ready(ctx context.Context, failed func(error) error) error {
	if c.GetState() == connectivity.Ready {
		return nil
	}
	if failed == nil {
		return c.connect(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- c.connect(ctx) }()
	for {
		select {
		case err := <-done:
			return err
		case failure := <-c.failures:
			if err := failed(failure); err != nil {
				return err
			}
		}
	}
}

func (c *Conn) connect(ctx context.Context) error {
	for {
		switch state := c.GetState(); state {
		case connectivity.Ready:
			return nil
		case connectivity.Shutdown:
			return net.ErrClosed
		default:
			c.Connect()
			if !c.WaitForStateChange(ctx, state) {
				return ctx.Err()
			}
		}
	}
}

// note keeps the cause of a failed attempt, which gRPC would only pass on as text.
func (c *Conn) note(err error) {
	select {
	case c.failures <- err:
	default:
	}
}

func (c *Conn) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		c.note(err)
		return nil, err
	}
	c.local.Store(conn.LocalAddr().(*net.TCPAddr))
	return conn, nil
}

// LocalAddress returns the IP address from which a master was last reached, or "".
func (c *Conn) LocalAddress() string {
	if local := c.local.Load(); local != nil {
		return local.IP.String()
	}
	return ""
}

type observedTLS struct {
	credentials.TransportCredentials
	conn *Conn
}

func (o observedTLS) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := o.TransportCredentials.ClientHandshake(ctx, authority, raw)
	if err != nil {
		o.conn.note(fmt.Errorf("%s: %w", raw.RemoteAddr(), err))
	}
	return conn, info, err
}

func (o observedTLS) Clone() credentials.TransportCredentials {
	return observedTLS{o.TransportCredentials.Clone(), o.conn}
}

type protocolHeader struct{}

func (protocolHeader) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{ProtocolHeader: strconv.Itoa(Protocol)}, nil
}

func (protocolHeader) RequireTransportSecurity() bool { return true }
