package pkg

import (
	"context"
	"fmt"
	"time"

	"kmaster/minion/state"
)

type upgradeFunc struct {
	returnsChanges
	fetching
	Refresh        bool           `arg:"refresh"`
	Full           bool           `arg:"dist_upgrade"`
	CacheValidTime time.Duration  `arg:"cache_valid_time"`
	Provider       state.Provider `arg:"provider"`
	LockTimeout    time.Duration  `arg:"lock_timeout"`
}

func upgradeOfAll(full bool, f fetching) transaction {
	if full {
		return transaction{upgrade: withDependencies, fetching: f}
	}
	return transaction{upgrade: installedOnly, fetching: f}
}

func (f *upgradeFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := running{Provider: f.Provider, LockTimeout: f.LockTimeout}.planner(ctx, env)
	if err == nil {
		err = f.check(p.manager)
	}
	if err != nil {
		return state.Plan{}, err
	}
	f.before = p
	l, err := p.provider.lists(env.Host.View)
	if err != nil {
		return state.Plan{}, err
	}
	refresh := f.Refresh && !l.validFor(f.CacheValidTime, env.DataDir)
	if !refresh && l.refreshed.IsZero() {
		return state.Plan{}, errNoLists
	}
	t := upgradeOfAll(f.Full, f.fetching)
	next := forecast{transaction: t, blind: true}
	if !refresh || !l.outdated() {
		if next, err = p.simulate(ctx, t); err != nil {
			return state.Plan{}, err
		}
	}
	plan := p.propose(next, func(ctx context.Context, s *session, _ inventory) (transaction, error) {
		if !refresh {
			return t, nil
		}
		missed, err := p.manager.refresh(ctx, s, f.fetching)
		if err == nil && len(missed) > 0 {
			err = fmt.Errorf("%w. Mend or disable that repository, or set refresh=False to go by the old lists", missed.err())
		}
		return t, err
	}, verifyHolds)
	if refresh {
		plan.Unsure = "a dry run does not refresh the package lists"
	}
	return plan, nil
}
