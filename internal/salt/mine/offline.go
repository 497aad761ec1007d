package mine

import (
	"context"
	"errors"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
)

// offlineFunctions are those that need no recorded answer.
var offlineFunctions = funcs.Registry{}.With(GetDefinition)

// Behind returns a host that has the recorded answers, and lets the caller make each mine.get that they lack.
func (c Caller) Behind(recorded render.Host) render.Host { return fallbackHost{recorded, c} }

type fallbackHost struct {
	render.Host
	caller Caller
}

func (h fallbackHost) Call(ctx context.Context, call render.Call) (value.Value, error) {
	answer, unrecorded := h.Host.Call(ctx, call)
	d := offlineFunctions.Lookup(call.Function)
	if unrecorded == nil || d == nil {
		return answer, unrecorded
	}
	get, err := d.Bind(call.Args, call.Kwargs)
	if err != nil {
		return nil, err
	}
	if answer, err = h.caller.Get(ctx, get.(*Get)); errors.Is(err, errNeedsNode) {
		return nil, unrecorded
	}
	return answer, err
}
