package catalog

import (
	"context"
	"fmt"
	"time"

	"kmaster/internal/budget"
)

const evaluationLimit = time.Minute

type jobKey struct{}

// ForClaim returns the context for preparing a node's part of a job. What is prepared counts as memory in use until
// ctx ends.
func ForClaim(ctx context.Context, job string) context.Context {
	return budget.Hold(context.WithValue(ctx, jobKey{}, job))
}

// evaluate runs one node's templates when a slot is free.
func (c *Catalog) evaluate(ctx context.Context, work func(context.Context) error) (err error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() {
		if cause := recover(); cause != nil { // a tree must fail its own job, not the master
			err = fmt.Errorf("the master failed to evaluate the pillar or the top file: %v", cause)
		}
	}()
	limited, cancel := context.WithTimeout(ctx, evaluationLimit)
	defer cancel()
	if err = work(limited); err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("the pillar and top file are past the evaluation limit of %s", evaluationLimit)
	}
	return err
}
