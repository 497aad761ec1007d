package treediff

import (
	"context"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
)

// watchedHost notes what a comparison asks of the host.
type watchedHost struct {
	render.Host
	used *usage
}

func (h watchedHost) Has(function string) (bool, error) {
	h.used.host = true
	return h.Host.Has(function)
}

func (h watchedHost) Call(ctx context.Context, call render.Call) (value.Value, error) {
	h.used.host = true
	// Only exclude_minion, the fourth argument, makes the mine's answer depend on who asks.
	if call.Function == "mine.get" && (len(call.Args) > 3 || call.Kwargs.Has("exclude_minion")) {
		h.used.grains.Add("id")
	}
	return h.Host.Call(ctx, call)
}
