package render

import (
	"context"

	"kmaster/internal/jinja"
	"kmaster/internal/tree"
)

// Trace is told of each render that succeeds, whichever renderer makes it.
type Trace interface {
	// SLS gets an SLS, pillar or top file after Jinja.
	SLS(source *Source)
	// File gets the output of a file's template.
	File(template tree.File, output jinja.Output)
}

type traceKey struct{}

// WithTrace returns a context under which renders are reported to trace.
func WithTrace(ctx context.Context, trace Trace) context.Context {
	return context.WithValue(ctx, traceKey{}, trace)
}

func traceOf(ctx context.Context) Trace {
	trace, _ := ctx.Value(traceKey{}).(Trace)
	return trace
}
