package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"kmaster/internal/api/kube"
)

const (
	// settleTime is how long the server gets to catch up with another node's apply, or with a new namespace or CRD.
	settleTime = 15 * time.Second
	pause      = 100 * time.Millisecond
)

var (
	errMoving   = errors.New("it keeps changing on the server")
	errDeleting = errors.New("it is being deleted")
)

// deletingError is the failure of a manifest that can be applied once one of its objects has gone.
type deletingError struct{ error }

func isDeleting(err error) bool {
	_, deleting := errors.AsType[deletingError](err)
	return deleting
}

// retry repeats try while it fails in a way that may pass, for at most limit.
func retry(ctx context.Context, limit time.Duration, mayPass func(error) bool, try func() error) error {
	deadline := time.Now().Add(limit)
	for {
		err := try()
		if err == nil || !mayPass(err) || !time.Now().Before(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-time.After(pause):
		}
	}
}

func isUnavailable(err error) bool { return errors.Is(err, kube.ErrUnavailable) }

// isTransient picks the failures of a server that has just started, or at which others apply the same objects.
func isTransient(err error) bool {
	refusal, refused := errors.AsType[*kube.Refusal](err)
	if !refused {
		return isUnavailable(err) || errors.Is(err, errMoving)
	}
	return refusal.Code == http.StatusConflict ||
		slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, refusal.MissingNamespace()) ||
		// A Service's address and ports are taken a moment before the Service exists.
		strings.Contains(refusal.Message, "already allocated") ||
		strings.Contains(refusal.Message, "etcdserver: ")
}
