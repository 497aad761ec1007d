package pkg

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/state"
)

// trustedAge is how long after a refresh a dry run takes the lists for what the repositories hold.
const trustedAge = time.Hour

// refreshedKey is the key of the fact that holds lists.configured as of this run's last refresh.
type refreshedKey Manager

// needsRefresh reports whether an install would refresh the lists first.
func (in *installation) needsRefresh(view host.View, l lists) bool {
	if in.Refresh != nil && !*in.Refresh {
		return false
	}
	if !l.outdated() && time.Since(l.refreshed) < in.CacheValidTime {
		return false
	}
	configured, done := host.Fact[time.Time](view, refreshedKey(in.planner.manager))
	return in.Refresh != nil || !done || !configured.Equal(l.configured)
}

func (in *installation) plan(ctx context.Context) (state.Plan, error) {
	p, view := in.planner, in.planner.env.Host.View
	settled := state.Plan{Comment: "Installed: " + strings.Join(names(in.wants), ", ")}
	if len(in.wants) == 0 {
		settled.Comment = "No packages are named"
	}
	open := in.open(p.inventory)
	var l lists
	var err error
	if len(open) > 0 {
		if l, err = p.provider.lists(view); err != nil {
			return state.Plan{}, err
		}
	}
	// A name that an installed package stands in for is no reason to refresh on every run.
	refresh := len(open) > 0 && in.needsRefresh(view, l) && (l.outdated() || slices.ContainsFunc(open, func(w want) bool {
		return w.version.text != "" || w.version.latest || !p.inventory.provided(w.name)
	}))
	blind := refresh && l.outdated()
	doubtful := blind || (refresh && time.Since(l.refreshed) > trustedAge)
	next, err := in.forecast(ctx, refresh, blind, doubtful)
	if err != nil {
		return state.Plan{}, err
	}
	next.blind = next.blind || blind
	if next.isEmpty() && (!refresh || p.env.DryRun) {
		if doubtful {
			settled.Unsure = "the package lists are out of date, and a dry run does not refresh them"
		}
		return p.claim(names(in.wants), settled), nil
	}
	return p.propose(next, func(ctx context.Context, s *session, inv inventory) (transaction, error) {
		if len(open) > 0 && in.needsRefresh(s.live.View, l) {
			if err := p.provider.refresh(ctx, s); err != nil {
				return transaction{}, err
			}
			s.live.Assume(refreshedKey(p.manager), l.configured)
		}
		s.settled = settled.Comment
		return in.decide(ctx, s.live.View, inv)
	}, in.verify), nil
}

// forecast says what the install will do, as far as the lists on the host can tell.
func (in *installation) forecast(ctx context.Context, refresh, blind, doubtful bool) (forecast, error) {
	p, view := in.planner, in.planner.env.Host.View
	// An apply that is about to refresh has no use for the old lists.
	if !blind && (p.env.DryRun || !refresh) {
		t, err := in.decide(ctx, view, p.inventory)
		var next forecast
		if err == nil {
			next, err = p.simulate(ctx, t)
		}
		if err == nil || !doubtful || errors.Is(err, ctx.Err()) {
			return next, err
		}
	}
	t, err := in.resolve(p.inventory, nil)
	next := forecast{transaction: t, versions: map[string]string{}, blind: p.env.DryRun}
	for _, goal := range t.install {
		next.versions[goal.name] = in.expected(goal)
	}
	return next, err
}

// expected stands in for a version that the lists do not give.
func (in *installation) expected(goal target) string {
	w := in.wants[slices.IndexFunc(in.wants, func(w want) bool { return w.name == goal.name })]
	return cmp.Or(goal.version, w.version.text, unknownVersion)
}
