package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
)

const (
	pageSize = "250"
	// maxItems is above what Kubernetes supports of pods, its most numerous kind.
	maxItems = 200_000
)

// Read decodes the JSON at a path, such as /api/v1/nodes/w1. What does not exist is an error; see IsNotFound.
func (c *Client) Read(ctx context.Context, path string, into any) error {
	return c.exchange(ctx, http.MethodGet, path, "", nil, into)
}

// Text returns the answer at a path that is not JSON, such as /metrics.
func (c *Client) Text(ctx context.Context, path string) (string, error) {
	answer, err := c.send(ctx, http.MethodGet, path, "", nil)
	return string(answer), err
}

// Create posts an object to a collection or a subresource, and decodes the result if into is not nil.
func (c *Client) Create(ctx context.Context, path string, object, into any) error {
	return c.exchange(ctx, http.MethodPost, path, "application/json", object, into)
}

// Replace puts an object in the place of the one at a path.
func (c *Client) Replace(ctx context.Context, path string, object any) error {
	return c.exchange(ctx, http.MethodPut, path+"?fieldManager="+FieldManager, "application/json", object, nil)
}

// Merge changes an object by a JSON merge patch. With a metadata.resourceVersion in it, the server refuses with 409 if
// the object has changed since.
func (c *Client) Merge(ctx context.Context, path string, patch any) error {
	return c.exchange(ctx, http.MethodPatch, path+"?fieldManager="+FieldManager, "application/merge-patch+json", patch, nil)
}

// DeleteOptions narrows a deletion. The zero value deletes whatever has the name, with its own grace period.
type DeleteOptions struct {
	Preconditions      Preconditions `json:"preconditions,omitzero"`
	GracePeriodSeconds *int          `json:"gracePeriodSeconds,omitempty"`
	DryRun             []string      `json:"dryRun,omitempty"`
}

// Preconditions keeps a deletion from a later object of the same name.
type Preconditions struct {
	UID string `json:"uid"`
}

// Delete deletes an object. One that does not exist is no error.
func (c *Client) Delete(ctx context.Context, path string, options DeleteOptions) error {
	err := c.exchange(ctx, http.MethodDelete, path, "application/json", options, nil)
	if IsNotFound(err) {
		return nil
	}
	return err
}

// List returns the items of a collection, such as /api/v1/pods, which it reads a page at a time. The query may be nil.
func List[T any](ctx context.Context, c *Client, path string, query url.Values) ([]T, error) {
	asked := url.Values{"limit": {pageSize}}
	maps.Copy(asked, query)
	var items []T
	for len(items) <= maxItems {
		var page struct {
			Metadata struct{ Continue string }
			Items    []T
		}
		if err := c.Read(ctx, path+"?"+asked.Encode(), &page); err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		if page.Metadata.Continue == "" {
			return items, nil
		}
		asked.Set("continue", page.Metadata.Continue)
	}
	return nil, fmt.Errorf("%s is past the limit of %d objects", path, maxItems)
}

func (c *Client) exchange(ctx context.Context, method, path, contentType string, object, into any) (err error) {
	var body []byte
	if object != nil {
		if body, err = json.Marshal(object); err != nil {
			return err
		}
	}
	answer, err := c.send(ctx, method, path, contentType, body)
	if err != nil || into == nil {
		return err
	}
	if err := json.Unmarshal(answer, into); err != nil {
		return fmt.Errorf("the API server's answer is not what %s should hold: %w", path, err)
	}
	return nil
}
