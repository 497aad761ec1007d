package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/state"
)

// trustedAge is how long after a refresh a dry run takes the lists for what the repositories hold.
const trustedAge = time.Hour

const staleLists = "the package lists are out of date, and a dry run does not refresh them"

// wantsNewest reports whether the state rests on the lists of every repository, as any may have a newer version.
func (in *installation) wantsNewest() bool {
	return slices.ContainsFunc(in.wants, func(w want) bool { return w.version.latest })
}

// needsRefresh reports whether an install would refresh the lists first.
func (in *installation) needsRefresh(view host.View, l lists) bool {
	if in.Refresh != nil && !*in.Refresh {
		return false
	}
	incomplete := l.incomplete(in.planner.env.DataDir)
	if !l.outdated() && !incomplete && time.Since(l.refreshed) < in.CacheValidTime {
		return false
	}
	last, done := host.Fact[lastRefresh](view, in.planner.manager.refreshed(in.fetching))
	return in.Refresh != nil || !done || !last.configured.Equal(l.configured) || ((incomplete || !last.complete) && in.wantsNewest())
}

// whyUnsure says why a dry run that leaves out a refresh cannot know which version is the newest; "" if it can.
func (in *installation) whyUnsure(ctx context.Context, l lists) string {
	p := in.planner
	if !p.env.DryRun || p.env.Drift || !in.wantsNewest() {
		return ""
	}
	if l.incomplete(p.env.DataDir) {
		return "the last refresh of the package lists did not reach every repository"
	}
	if err := p.provider.current(ctx, p.env.Host.View); err != nil {
		return err.Error()
	}
	return ""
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
		l, err = p.provider.lists(view)
		if err != nil {
			return state.Plan{}, err
		}
	}
	// A name that an installed package stands in for is no reason to refresh on every run.
	refresh := len(open) > 0 && in.needsRefresh(view, l) && (l.outdated() || slices.ContainsFunc(open, func(w want) bool {
		return w.version.text != "" || w.version.latest || !p.inventory.provided(w.name)
	}))
	blind := refresh && l.outdated()
	uncertain := blind || (refresh && time.Since(l.refreshed) > trustedAge)
	if uncertain {
		settled.Unsure = staleLists
	} else if refresh {
		settled.Unsure = in.whyUnsure(ctx, l)
	}
	// dnf has no lists of a repository that is disabled.
	next, err := in.forecast(ctx, refresh, blind, settled.Unsure != "" || (refresh && len(in.EnableRepo) > 0))
	if err != nil {
		return state.Plan{}, err
	}
	next.blind = next.blind || blind
	if next.isEmpty() && (!refresh || p.env.DryRun) {
		return p.claim(names(in.wants), settled), nil
	}
	plan := p.propose(next, func(ctx context.Context, s *session, inv inventory) (transaction, error) {
		s.settled = settled.Comment
		if len(open) > 0 && in.needsRefresh(s.live.View, l) {
			return in.decideAfresh(ctx, s, inv)
		}
		return in.decide(ctx, s.live.View, inv)
	}, in.verify)
	if settled.Unsure != staleLists {
		plan.Unsure = settled.Unsure // the refresh may well fail
	}
	return plan, nil
}

// decideAfresh refreshes first. A repository that is down stops only a state that wants the newest version:
// whether any other has succeeded can be seen.
func (in *installation) decideAfresh(ctx context.Context, s *session, inv inventory) (transaction, error) {
	missed, err := in.planner.manager.refresh(ctx, s, in.fetching)
	if err != nil {
		return transaction{}, err
	}
	if len(missed) > 0 && in.wantsNewest() {
		return transaction{}, fmt.Errorf("%w. Mend or disable that repository, or set refresh: False to go by the old lists", missed.err())
	}
	t, err := in.decide(ctx, s.live.View, inv)
	if err != nil {
		err = errors.Join(err, missed.err())
	}
	s.remarks = append(s.remarks, missed...)
	return t, err
}

// forecast says what the install will do, as far as the lists on the host can tell.
func (in *installation) forecast(ctx context.Context, refresh, blind, uncertain bool) (forecast, error) {
	p, view := in.planner, in.planner.env.Host.View
	// An apply that is about to refresh has no use for the old lists.
	if !blind && (p.env.DryRun || !refresh) {
		t, err := in.decide(ctx, view, p.inventory)
		var next forecast
		if err == nil {
			next, err = p.simulate(ctx, t)
		}
		if err == nil || !uncertain || errors.Is(err, ctx.Err()) {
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
