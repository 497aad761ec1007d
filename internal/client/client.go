// Package client is the Go API with which operator commands talk to a master.
// Every call retries by itself while no master answers, for at most Config.Wait.
package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/pki"
	"kmaster/internal/wire"
	pb "kmaster/proto/kmaster/v1"
)

const (
	// minWait leaves time for a handshake, however short the wait that was asked for.
	minWait    = time.Second
	retryPause = 100 * time.Millisecond
)

// ErrNoMaster means that no master answered in time.
var ErrNoMaster = errors.New("no master answered")

// Config holds the keys of admin.yaml (master, ca, cert, key), which are flags too.
type Config struct {
	Master        []string // HOST:PORT; an item may hold several, separated by commas
	CA, Cert, Key string   // PEM text
	Wait          time.Duration
}

// Client is a connection to a cluster's masters. It is safe for concurrent use.
type Client struct {
	conn    *wire.Conn
	api     pb.OperatorServiceClient
	masters string
	ca      pki.Pin
	wait    time.Duration
}

// New checks the settings. It connects at the first call.
func New(config Config) (*Client, error) {
	if config.CA == "" || config.Cert == "" || config.Key == "" {
		return nil, errors.New("no credentials: pass --config with the admin.yaml that `kmaster serve` wrote in its data folder")
	}
	addresses, err := wire.Addresses(config.Master)
	if err != nil {
		return nil, err
	}
	ca, err := pki.ParseCertificate(config.CA)
	if err != nil {
		return nil, fmt.Errorf("the setting ca: %w", err)
	}
	cert, err := tls.X509KeyPair([]byte(config.Cert), []byte(config.Key))
	if err != nil {
		return nil, fmt.Errorf("the settings cert and key: %w", err)
	}
	if err := cert.Leaf.CheckSignatureFrom(ca); err != nil {
		return nil, errors.New("the certificate in the setting cert does not come from the CA in the setting ca")
	}
	if time.Now().After(cert.Leaf.NotAfter) {
		return nil, fmt.Errorf("the certificate expired on %s: restart the master and use the admin.yaml that it writes", cert.Leaf.NotAfter.Format(time.DateOnly))
	}
	conn, err := wire.Dial(addresses, pki.ClientConfig(pki.PinOf(ca), cert), time.Second)
	if err != nil {
		return nil, err
	}
	return &Client{
		conn: conn, api: pb.NewOperatorServiceClient(conn), masters: strings.Join(addresses, ", "),
		ca: pki.PinOf(ca), wait: max(config.Wait, minWait),
	}, nil
}

// Close ends the connection.
func (c *Client) Close() error { return c.conn.Close() }

// retry repeats attempt while no master is available. An attempt calls heard whenever a master answers in mid-call,
// which starts the wait anew.
func (c *Client) retry(ctx context.Context, attempt func(heard func()) error) error {
	deadline, cause := time.Now().Add(c.wait), errors.New("timed out")
	for {
		waiting, cancel := context.WithDeadline(ctx, deadline)
		err := c.conn.Ready(waiting, func(failure error) error {
			if cause = failure; errors.Is(failure, pki.ErrUntrusted) {
				return failure
			}
			return nil
		})
		cancel()
		answered := false
		if err == nil {
			err = attempt(func() { answered = true })
		}
		if limit, limited := ctx.Deadline(); limited && !time.Now().Before(limit) {
			<-ctx.Done() // the master knows the deadline too, and may have ended the call first
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case status.Code(err) == codes.Unavailable:
			cause = plain(err)
		case !errors.Is(err, context.DeadlineExceeded):
			return plain(err)
		}
		if answered {
			deadline = time.Now().Add(c.wait)
		} else if !time.Now().Before(deadline) {
			return fmt.Errorf("%w at %s within %s: %w", ErrNoMaster, c.masters, c.wait, cause)
		}
		time.Sleep(retryPause)
	}
}

// plain strips gRPC's wrapping from the master's message.
func plain(err error) error {
	if s, ok := status.FromError(err); ok {
		return errors.New(s.Message())
	}
	return err
}

func call[Request, Response any](ctx context.Context, c *Client,
	method func(context.Context, Request, ...grpc.CallOption) (Response, error), request Request,
) (response Response, err error) {
	err = c.retry(ctx, func(func()) error {
		response, err = method(ctx, request)
		return err
	})
	return response, err
}

// receive hands each message of a stream to handle.
func receive[Request, Response any](ctx context.Context,
	method func(context.Context, Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Response], error),
	request Request, handle func(*Response) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := method(ctx, request)
	for err == nil {
		var response *Response
		if response, err = stream.Recv(); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = handle(response)
		}
	}
	return err
}

// list never returns nil, which JSON would print as null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
