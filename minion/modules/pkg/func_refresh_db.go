package pkg

import (
	"context"
	"regexp"
	"strings"
	"time"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type refreshFunc struct {
	fetching
	CacheValidTime time.Duration  `arg:"cache_valid_time"`
	FailHard       bool           `arg:"failhard"`
	Provider       state.Provider `arg:"provider"`

	manager Manager
	output  string
}

func (f *refreshFunc) Plan(_ context.Context, env *state.Env) (plan state.Plan, err error) {
	if f.manager, err = ChooseManager(env.Host.View, env.Renderer.Node().Grains, f.Provider); err == nil {
		err = f.check(f.manager)
	}
	if err != nil {
		return state.Plan{}, err
	}
	l, err := f.manager.provider(true).lists(env.Host.View)
	if err != nil || l.validFor(f.CacheValidTime, env.DataDir) {
		return state.Plan{}, err
	}
	f.manager.proposeRefresh(env, l, f.fetching, func(s *session, missed unreached) error {
		f.output = s.refreshOutput
		if f.FailHard {
			return missed.err()
		}
		return nil
	})
	return state.Plan{}, nil
}

var fetchedList = regexp.MustCompile(`(?m)^(Get|Hit|Ign|Err):\d+ (.*?)(?: \[[^\[]+B\])?$`)

// Result says with apt whether each list was fetched, or None for one that was current.
// With dnf it is True if there are upgrades, and else None.
func (f *refreshFunc) Result(ctx context.Context, live *host.Live) (value.Value, error) {
	if f.manager == DNF {
		rows, err := dnf{readOnly: true}.repoquery(ctx, live.View, f.fetching, "--upgrades")
		if len(rows) > 0 {
			return true, err
		}
		return nil, err
	}
	lists := value.NewDict()
	for _, found := range fetchedList.FindAllStringSubmatch(f.output, -1) {
		var fetched value.Value
		if found[1] != "Hit" {
			fetched = found[1] == "Get"
		}
		lists.Set(strings.Join(strings.Fields(found[2]), " "), fetched)
	}
	return lists, nil
}
