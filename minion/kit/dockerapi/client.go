// Package dockerapi is a client of the Docker Engine API on a Unix socket.
package dockerapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
)

// maxAnswer bounds an answer that is read whole.
const maxAnswer = 64 << 20

// Client talks to one daemon, in that daemon's own version of the API.
type Client struct {
	socket string
	http   *http.Client
}

// New returns a client for an address such as unix:///var/run/docker.sock, which is the default.
func New(address string) (*Client, error) {
	socket, found := strings.CutPrefix(cmp.Or(address, "unix:///var/run/docker.sock"), "unix://")
	if !found {
		return nil, errors.New("the address of the Docker daemon must begin with unix://")
	}
	socket = "/" + strings.TrimPrefix(socket, "/")
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	return &Client{socket, &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}}, nil
}

// Error is a daemon's refusal.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return "docker: " + e.Message }

// IsNotFound reports whether the daemon has no such container, image or network.
func IsNotFound(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Status == http.StatusNotFound
}

// noDaemon is an fs.ErrNotExist, since a package or a service may yet bring the daemon.
type noDaemon struct{ socket string }

func (e noDaemon) Error() string { return "no Docker daemon listens at " + e.socket }
func (noDaemon) Unwrap() error   { return fs.ErrNotExist }

// Request is one call.
type Request struct {
	Method, Path string
	Query        url.Values
	Body         any    // an io.Reader of a tar archive, or what is sent as JSON
	Auth         string // for a registry
}

func (c *Client) open(ctx context.Context, r Request) (io.ReadCloser, error) {
	body, isArchive := r.Body.(io.Reader)
	if !isArchive && r.Body != nil {
		data, err := json.Marshal(r.Body)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(data)
	}
	address := url.URL{Scheme: "http", Host: "docker", Path: r.Path, RawQuery: r.Query.Encode()}
	request, err := http.NewRequestWithContext(ctx, r.Method, address.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", map[bool]string{true: "application/x-tar", false: "application/json"}[isArchive])
	if r.Auth != "" {
		request.Header.Set("X-Registry-Auth", r.Auth)
	}
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED)) {
		return nil, noDaemon{c.socket}
	} else if err != nil {
		return nil, fmt.Errorf("docker: %w", cmp.Or(errors.Unwrap(err), err))
	}
	if response.StatusCode < http.StatusBadRequest {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := &Error{Status: response.StatusCode, Message: response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&struct{ Message *string }{&refusal.Message}) // else the status tells
	return nil, refusal
}

// Do makes a call, and decodes the answer into answer unless that is nil.
func (c *Client) Do(ctx context.Context, r Request, answer any) error {
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer body.Close()
	if answer == nil {
		return nil
	}
	return json.NewDecoder(io.LimitReader(body, maxAnswer)).Decode(answer)
}

// Get is Do for a call that only looks.
func (c *Client) Get(ctx context.Context, path string, query url.Values, answer any) error {
	return c.Do(ctx, Request{Method: http.MethodGet, Path: path, Query: query}, answer)
}

// Post is Do for a call whose answer is of no use.
func (c *Client) Post(ctx context.Context, path string, query url.Values, body any) error {
	return c.Do(ctx, Request{Method: http.MethodPost, Path: path, Query: query, Body: body}, nil)
}

// Delete removes something, unless it is gone already.
func (c *Client) Delete(ctx context.Context, path string, query url.Values) error {
	if err := c.Do(ctx, Request{Method: http.MethodDelete, Path: path, Query: query}, nil); !IsNotFound(err) {
		return err
	}
	return nil
}

// Follow makes a call that reports its progress, such as a pull, which may fail after a good status.
// each, if set, gets the lines of text.
func (c *Client) Follow(ctx context.Context, r Request, each func(line string)) error {
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer body.Close()
	for decoder := json.NewDecoder(body); ; {
		var message struct {
			Stream, Error string
			ErrorDetail   struct{ Message string }
		}
		switch err := decoder.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("docker: %w", err)
		case message.Error+message.ErrorDetail.Message != "":
			return &Error{Message: cmp.Or(message.ErrorDetail.Message, message.Error)}
		case each != nil:
			each(strings.TrimSpace(message.Stream))
		}
	}
}

// Logs returns up to limit bytes of a container's output. Without a terminal that comes in frames.
func (c *Client) Logs(ctx context.Context, id string, terminal bool, limit int64) (string, error) {
	body, err := c.open(ctx, Request{Method: http.MethodGet, Path: "/containers/" + id + "/logs", Query: url.Values{"stdout": {"1"}, "stderr": {"1"}}})
	if err != nil {
		return "", err
	}
	defer body.Close()
	var text strings.Builder
	for err == nil && int64(text.Len()) < limit {
		size := limit - int64(text.Len())
		if header := make([]byte, 8); !terminal {
			if _, err = io.ReadFull(body, header); err != nil {
				break
			}
			size = min(size, int64(binary.BigEndian.Uint32(header[4:])))
		}
		_, err = io.CopyN(&text, body, size)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return text.String(), err
}
