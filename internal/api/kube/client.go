// Package kube reads and applies objects through the REST interface of a Kubernetes API server.
package kube

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// FieldManager is the same on every node, so that several can apply one manifest.
	FieldManager = "kmaster"

	requestLimit = 30 * time.Second
	maxAnswer    = 32 << 20
)

// Client is one user's connection to one API server. It is safe for concurrent use.
type Client struct {
	Server    string
	Namespace string // for objects that name none

	token     string
	http      *http.Client
	discovery sync.Mutex
	served    map[string][]resource // by API version
}

type resource struct {
	Name, Kind string
	Namespaced bool
}

// Close ends the client's connections. A later request opens a new one.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Ready fails until the server has finished starting.
func (c *Client) Ready(ctx context.Context) error {
	_, err := c.send(ctx, http.MethodGet, "/readyz", "", nil)
	switch CodeOf(err) {
	case http.StatusForbidden: // until it has read the RBAC rules
		return fmt.Errorf("%w: %s", ErrUnavailable, err.Error())
	case http.StatusInternalServerError:
		return fmt.Errorf("%w: it is not ready", ErrUnavailable)
	}
	return err
}

// Location is where an object is kept.
type Location struct {
	Namespace string // empty for a kind that has none
	path      string
}

// Locate finds the place of an object. A kind that is not found is asked about again next time.
func (c *Client) Locate(ctx context.Context, apiVersion, kind, namespace, name string) (Location, error) {
	base := "/apis/" + apiVersion
	if !strings.Contains(apiVersion, "/") {
		base = "/api/" + apiVersion
	}
	found, err := c.discover(ctx, base, kind)
	if err != nil {
		return Location{}, fmt.Errorf("%s of %s: %w", kind, apiVersion, err)
	}
	var at Location
	if found.Namespaced {
		at.Namespace = namespace
		if namespace == "" {
			at.Namespace = c.Namespace
		}
		base += "/namespaces/" + url.PathEscape(at.Namespace)
	}
	at.path = base + "/" + found.Name + "/" + url.PathEscape(name)
	return at, nil
}

func (c *Client) discover(ctx context.Context, base, kind string) (resource, error) {
	c.discovery.Lock()
	defer c.discovery.Unlock()
	fits := func(r resource) bool { return r.Kind == kind && !strings.Contains(r.Name, "/") }
	if !slices.ContainsFunc(c.served[base], fits) {
		var list struct{ Resources []resource }
		answer, err := c.send(ctx, http.MethodGet, base, "", nil)
		if err == nil {
			err = json.Unmarshal(answer, &list)
		}
		if err != nil && CodeOf(err) != http.StatusNotFound {
			return resource{}, err
		}
		c.served[base] = list.Resources
	}
	at := slices.IndexFunc(c.served[base], fits)
	if at < 0 {
		return resource{}, ErrNoKind
	}
	return c.served[base][at], nil
}

// Object is an API object as encoding/json decodes it, with numbers as json.Number.
type Object = map[string]any

// Get returns an object, or nil if there is none.
func (c *Client) Get(ctx context.Context, at Location) (Object, error) {
	object, err := decode(c.send(ctx, http.MethodGet, at.path, "", nil))
	if CodeOf(err) == http.StatusNotFound {
		return nil, nil
	}
	return object, err
}

// Apply is a server-side apply of a YAML document, which takes over the fields that others manage. It returns the result.
func (c *Client) Apply(ctx context.Context, at Location, document []byte, dryRun bool) (Object, error) {
	query := "?fieldManager=" + FieldManager + "&force=true&fieldValidation=Strict"
	if dryRun {
		query += "&dryRun=All"
	}
	return decode(c.send(ctx, http.MethodPatch, at.path+query, "application/apply-patch+yaml", document))
}

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// Patch changes an object by a JSON patch, and returns the result.
func (c *Client) Patch(ctx context.Context, at Location, patch []Operation, dryRun bool) (Object, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	query := "?fieldManager=" + FieldManager
	if dryRun {
		query += "&dryRun=All"
	}
	return decode(c.send(ctx, http.MethodPatch, at.path+query, "application/json-patch+json", body))
}

func decode(answer []byte, err error) (Object, error) {
	if err != nil {
		return nil, err
	}
	var object Object
	decoder := json.NewDecoder(bytes.NewReader(answer))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil {
		return nil, fmt.Errorf("the API server's answer is not an object: %w", err)
	}
	return object, nil
}

func (c *Client) send(ctx context.Context, method, path, contentType string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.Server+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", contentType)
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, untrusted
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, errors.Unwrap(err))
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	case len(answer) > maxAnswer:
		return nil, errors.New("the API server's answer is past the limit of 32 MiB")
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, refusalOf(response, answer)
	}
	return answer, nil
}
