package treediff

import (
	"context"
	"sync"

	"kmaster/internal/mine"
	"kmaster/internal/render"
	"kmaster/internal/top"
	"kmaster/internal/value"
)

// mineOf returns the mine of a fleet. It works out each answer once, however many nodes ask.
func mineOf(version Version, fleet []*value.Dict) mine.Source {
	among := sync.OnceValues(func() (mine.Source, error) {
		settings, err := top.ReadSettings(version.Tree, version.Cache)
		return mine.Among(settings.Groups, fleet...), err
	})
	var answers sync.Map
	return func(ctx context.Context, q mine.Query) (*value.Dict, error) {
		source, err := among()
		if err != nil {
			return nil, err
		}
		key := appendExact(nil, value.Tuple{q.Target, q.TargetType, q.Function, value.Tuple(q.Args.Positional), q.Args.Keywords})
		kept, _ := answers.LoadOrStore(string(key), sync.OnceValues(func() (*value.Dict, error) { return source(ctx, q) }))
		answer, err := kept.(func() (*value.Dict, error))()
		if err != nil {
			return nil, err
		}
		return value.DeepCopy(answer).(*value.Dict), nil
	}
}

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
