// Package client is the Go API with which operator commands talk to a master.
// Every call moves from master to master by itself until one serves it, for at most Config.Wait.
package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// minWait leaves time for a handshake, however short the wait that was asked for.
const minWait = time.Second

// Config holds the keys of admin.yaml (master, ca, cert, key), which are flags too.
type Config struct {
	Master        []string // HOST:PORT; an item may hold several, separated by commas
	CA, Cert, Key string   // PEM text
	Wait          time.Duration
	NoRedial      bool         // give up as soon as each master has failed to connect
	Warn          func(string) // hears each of the masters' warnings once; may be nil

	// These let the client outlast a rotation of the cluster's CA. Each may be nil.
	Reread func() (pki.Credentials, error) // returns what the credentials' file holds now
	NewCA  func(context.Context, *Client)  // hears, before a call, that a master has a newer CA than the client's
}

// Client is a connection to a cluster's masters. It is safe for concurrent use.
type Client struct {
	conn *warningConn
	api  pb.OperatorServiceClient
	wait time.Duration

	noRedial bool
	rotating
}

// New checks the settings. It connects at the first call.
func New(config Config) (*Client, error) {
	if config.CA == "" || config.Cert == "" || config.Key == "" {
		return nil, errors.New("no credentials: pass --config, or set KMASTER_CONFIG, to name the admin.yaml in a master's data folder or a file from `kmaster users add`; `kmaster serve` starts a master")
	}
	addresses, err := wire.Addresses(config.Master)
	if err != nil {
		return nil, err
	}
	holder, err := holderOf(pki.Credentials{CA: config.CA, Cert: config.Cert, Key: config.Key})
	if err != nil {
		return nil, err
	}
	c := &Client{wait: max(config.Wait, minWait), noRedial: config.NoRedial, rotating: rotating{reread: config.Reread, newCA: config.NewCA}}
	c.holder.Store(holder)
	dialled, err := wire.Dial(addresses, c.tlsConfig(), time.Second)
	if err != nil {
		return nil, err
	}
	c.conn = &warningConn{Conn: dialled, warn: config.Warn}
	c.api = pb.NewOperatorServiceClient(c.conn)
	return c, nil
}

func holderOf(credentials pki.Credentials) (*pki.Holder, error) {
	ca, err := pki.ParseCertificate(credentials.CA)
	if err != nil {
		return nil, damaged("the setting ca is not a certificate")
	}
	cert, err := tls.X509KeyPair([]byte(credentials.Cert), []byte(credentials.Key))
	if err != nil {
		return nil, damaged("the settings cert and key are not a certificate and its key")
	}
	if err := cert.Leaf.CheckSignatureFrom(ca); err != nil {
		return nil, damaged("the certificate in the setting cert does not come from the CA in the setting ca")
	}
	return &pki.Holder{CA: pki.PinOf(ca), Certificate: cert}, nil
}

func damaged(fault string) error {
	return fmt.Errorf("the credentials are damaged, as %s: copy the whole file again", fault)
}

// Close ends the connection.
func (c *Client) Close() error { return c.conn.Close() }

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
