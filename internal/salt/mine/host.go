package mine

import (
	"context"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
)

// Behind returns a host that has the recorded answers, and lets the caller make each mine.get that they lack.
func (c Caller) Behind(recorded render.Host) render.Host { return fallbackHost{recorded, c} }

type fallbackHost struct {
	render.Host
	caller Caller
}

func (h fallbackHost) Call(ctx context.Context, call render.Call) (value.Value, error) {
	answer, err := h.Host.Call(ctx, call)
	if err == nil || call.Function != "mine.get" {
		return answer, err
	}
	return h.caller.Get(ctx, jinja.Args{Positional: call.Args, Keywords: call.Kwargs})
}
