package jinja

import (
	"context"
	"sync"

	"kmaster/internal/salt/jinja/internal/syntax"
)

// Coverage records which parts of some templates have run. It is safe for concurrent use.
type Coverage struct {
	origins map[string]bool
	entered sync.Map // by the first statement of each body that has run, its *Template
}

type coverageKey struct{}

// WithCoverage returns a context under which renders record what runs of the templates with the given origins.
func WithCoverage(ctx context.Context, origins map[string]bool) (context.Context, *Coverage) {
	c := &Coverage{origins: origins}
	return context.WithValue(ctx, coverageKey{}, c), c
}

func coverageOf(ctx context.Context) *Coverage {
	c, _ := ctx.Value(coverageKey{}).(*Coverage)
	return c
}

func (c *Coverage) enter(t *Template, body []syntax.Stmt) {
	if c != nil && len(body) > 0 && c.origins[t.origin] {
		c.entered.LoadOrStore(body[0], t)
	}
}
