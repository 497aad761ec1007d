// Package etcdapi talks to etcd over HTTPS: to the JSON gateway on a member's client port, and to its peer port.
package etcdapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"
)

const (
	dialTime    = 3 * time.Second
	requestTime = 8 * time.Second // etcd gives a request up after 7 seconds
	maxAnswer   = 4 << 20
)

// Client has a certificate that etcd accepts. It uses no proxy, and keeps no connection.
type Client struct {
	http        *http.Client
	certificate tls.Certificate
	roots       *x509.CertPool
}

// Open reads the files of a client. The first may hold several CAs.
func Open(caFile, certFile, keyFile string) (*Client, error) {
	cas, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	c := &Client{roots: x509.NewCertPool()}
	if !c.roots.AppendCertsFromPEM(cas) {
		return nil, fmt.Errorf("%s holds no certificate", caFile)
	}
	if c.certificate, err = tls.LoadX509KeyPair(certFile, keyFile); err != nil {
		return nil, fmt.Errorf("%s and its key: %w", certFile, err)
	}
	c.http = &http.Client{
		Timeout:       requestTime,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: dialTime}).DialContext, DisableKeepAlives: true,
			TLSClientConfig: &tls.Config{RootCAs: c.roots, Certificates: []tls.Certificate{c.certificate}, MinVersion: tls.VersionTLS12},
		},
	}
	return c, nil
}

// ServerConfig is for a server that shows the client's certificate, and admits only those that etcd would.
func (c *Client) ServerConfig() *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{c.certificate}, ClientCAs: c.roots, ClientAuth: tls.RequireAndVerifyClientCert, MinVersion: tls.VersionTLS12,
	}
}

// Call posts a request to a method of the gateway, such as kv/range. The response may be nil.
func (c *Client) Call(ctx context.Context, endpoint, method string, request, response any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	answer, err := c.send(ctx, http.MethodPost, endpoint+"/v3/"+method, body)
	if err == nil {
		err = answer.decode(response)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", endpoint, err)
	}
	return nil
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

func (c *Client) send(ctx context.Context, method, address string, body []byte) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	response, err := c.http.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return answer{}, wrapped.Err
	} else if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return answer{status: response.StatusCode, header: response.Header, body: data}, err
}

func (a answer) decode(response any) error {
	if a.status != http.StatusOK {
		var refusal struct {
			Message string `json:"message"`
		}
		if json.Unmarshal(a.body, &refusal) == nil && refusal.Message != "" {
			return errors.New(refusal.Message)
		}
		return fmt.Errorf("the answer has the status %d", a.status)
	}
	if response == nil {
		return nil
	}
	return json.Unmarshal(a.body, response)
}
