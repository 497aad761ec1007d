package render

import (
	"context"
	"maps"
	"slices"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// Trace is told of renders, whichever renderer makes them.
type Trace interface {
	// SLS gets an SLS, pillar or top file after Jinja.
	SLS(source *Source)
	// File gets the output of a file's template.
	File(output jinja.Output)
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

func (r *Renderer) noteSLS(ctx context.Context, source *Source) {
	if r.node.Host != nil {
		r.slsOrigins = append(r.slsOrigins, source.Origin)
	}
	if trace := traceOf(ctx); trace != nil {
		trace.SLS(source)
	}
}

// RenderedSLS returns the sorted origins of the SLS files that a renderer with a host has rendered.
func (r *Renderer) RenderedSLS() []string {
	return slices.Compact(slices.Sorted(slices.Values(r.slsOrigins)))
}

// Templates returns the origins of the files that the renderer has run or imported, even if that failed.
func (r *Renderer) Templates() []string { return slices.Sorted(maps.Keys(r.sources)) }

// WatchGrains records in reads which grains are read from now on, by templates or by state functions.
func (r *Renderer) WatchGrains(reads *value.Reads) {
	reads.Watch(r.node.Grains)
	reads.Watch(r.opts) // it repeats the id
}
