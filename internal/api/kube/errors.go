package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

var (
	// ErrUnavailable means that the server is not there, not ready or too busy.
	ErrUnavailable = errors.New("the API server is unavailable")
	// ErrNoKind means that the server has no such kind in that API version.
	ErrNoKind = errors.New("the API server does not serve this kind")
)

// Refusal is the Status with which the server turns a request down. Message may quote the request.
type Refusal struct {
	Code    int `json:"-"`
	Message string
	Details struct {
		Kind, Name string
		Causes     []struct{ Reason, Field, Message string }
	}
}

func (r *Refusal) Error() string { return r.Message }

// WithoutValues describes the refusal without any value of the request.
func (r *Refusal) WithoutValues() string {
	if namespace := r.MissingNamespace(); namespace != "" {
		return fmt.Sprintf("the namespace %q does not exist", namespace)
	}
	words := []string{fmt.Sprintf("refused with %d %s", r.Code, http.StatusText(r.Code))}
	for _, cause := range r.Details.Causes {
		words = append(words, cause.Field+": "+cause.Reason)
	}
	return strings.Join(words, "; ")
}

// MissingNamespace returns the namespace whose absence is the cause, if that is so.
func (r *Refusal) MissingNamespace() string {
	if r.Code == http.StatusNotFound && r.Details.Kind == "namespaces" {
		return r.Details.Name
	}
	return ""
}

// CodeOf returns the HTTP status of a Refusal, and 0 for any other error.
func CodeOf(err error) int {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Code
	}
	return 0
}

// IsNotFound reports whether the server has no such object.
func IsNotFound(err error) bool { return CodeOf(err) == http.StatusNotFound }

// busyError is an ErrUnavailable for which the server has given a status.
type busyError struct {
	status  string
	refusal *Refusal
}

func (e *busyError) Error() string { return ErrUnavailable.Error() + ": " + e.status }
func (*busyError) Unwrap() error   { return ErrUnavailable }

func refusalOf(response *http.Response, answer []byte) error {
	refusal := &Refusal{Code: response.StatusCode}
	if json.Unmarshal(answer, refusal) != nil || refusal.Message == "" {
		refusal.Message = response.Status
	}
	if response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusBadGateway {
		return &busyError{response.Status, refusal}
	}
	return refusal
}
