package pkg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type upToDate struct {
	Name string      `arg:"name" doc:"It names only the state."`
	Pkgs value.Value `arg:"pkgs" doc:"Upgrade only those of these packages that are installed."`
	Full bool        `arg:"dist_upgrade" doc:"With apt, also add and remove packages where an upgrade needs that."`
	refreshing
	fetching
	running
}

// refreshing is the arguments of a state that as a rule goes by the lists that the node has.
type refreshing struct {
	Refresh        *bool         `arg:"refresh" doc:"Whether to refresh the package lists first; by default only if there are none for the node's repositories."`
	CacheValidTime time.Duration `arg:"cache_valid_time" doc:"Seconds for which the package lists need no refresh."`
}

// due describes the lists, and reports whether the state refreshes them.
func (r refreshing) due(p *planner) (lists, bool, error) {
	l, err := p.provider.lists(p.env.Host.View)
	switch {
	case err != nil || p.env.Rechecking:
		return l, false, err
	case r.Refresh == nil:
		return l, l.outdated(), nil
	case !*r.Refresh && l.refreshed.IsZero():
		return l, false, errors.New("this node has no package lists; leave out refresh: False")
	}
	return l, *r.Refresh && !l.validFor(r.CacheValidTime, p.env.DataDir), nil
}

func (u *upToDate) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := u.planner(ctx, env)
	if err == nil {
		err = u.checkFor(p)
	}
	if err != nil {
		return state.Plan{}, err
	}
	if u.Pkgs != nil {
		return u.planNamed(ctx, p)
	}
	return p.planUpgrade(ctx, upgradeOfAll(u.Full, u.fetching), u.refreshing, "All packages are up to date")
}

// planUpgrade proposes an upgrade, unless that would change nothing. done is the comment for that case.
func (p *planner) planUpgrade(ctx context.Context, t transaction, r refreshing, done string) (state.Plan, error) {
	env := p.env
	l, refresh, err := r.due(p)
	if err != nil {
		return state.Plan{}, err
	}
	next, settled := forecast{transaction: t, blind: refresh && l.outdated()}, state.Plan{Comment: done}
	// An apply that is about to refresh has no use for the old lists.
	if !refresh || env.DryRun && !next.blind {
		if next.versions, err = p.upgrades(ctx, env.Host.View, t, p.inventory); err != nil {
			return state.Plan{}, err
		}
	}
	if refresh && env.DryRun {
		settled.Unsure = p.whyNotCurrent(ctx, l)
	} else if env.DryRun && env.Host.HasUnknownEffects(host.PackageContents) && len(next.versions) > 0 {
		settled.Unsure = "earlier changes to packages may alter what an upgrade does"
	}
	if released, _ := host.Fact[bool](env.Host.View, releasedKey{}); released && env.DryRun && settled.Unsure == "" {
		settled.Unsure = "an earlier state releases a package, which may then be upgraded"
	}
	if len(next.versions) == 0 && !next.blind && (!refresh || env.DryRun) {
		return settled, nil
	}
	plan := p.propose(next, func(ctx context.Context, s *session, inv inventory) (transaction, error) {
		if !refresh {
			return t, nil
		}
		s.settled = done
		if err := p.refreshAll(ctx, s, t.fetching); err != nil {
			return transaction{}, err
		}
		if versions, err := p.upgrades(ctx, s.live.View, t, inv); err != nil || len(versions) == 0 {
			return transaction{}, err
		}
		return t, nil
	}, verifyHolds)
	plan.Unsure = settled.Unsure
	return plan, nil
}

// planNamed passes over a package that is held, as an upgrade of all does.
func (u *upToDate) planNamed(ctx context.Context, p *planner) (state.Plan, error) {
	_, refresh, err := u.due(p)
	if err != nil {
		return state.Plan{}, err
	}
	named := &latest{installed{selection: selection{Pkgs: u.Pkgs, running: u.running}, fetching: u.fetching, Refresh: &refresh}}
	wants, err := named.wants(p, validName)
	if err != nil {
		return state.Plan{}, err
	}
	if slices.ContainsFunc(wants, func(w want) bool { return len(w.version.conditions) > 0 }) {
		return state.Plan{}, errors.New("pkg.uptodate takes no versions; use pkg.installed")
	}
	named.Pkgs = value.Strings(slices.DeleteFunc(names(wants), func(name string) bool {
		return p.inventory.packages[name].version == "" || p.inventory.packages[name].held
	}))
	return named.Plan(ctx, p.env)
}

// upgrades returns the versions that an upgrade would change. The package manager does not see what a dry run has left out.
func (p *planner) upgrades(ctx context.Context, view host.View, t transaction, inv inventory) (map[string]string, error) {
	simulated, err := p.provider.simulate(ctx, view, t)
	versions := map[string]string{}
	for name, version := range simulated {
		versions[inv.key(name)] = version
	}
	maps.DeleteFunc(versions, func(name, version string) bool {
		return inv.packages[name].version == version || inv.packages[name].held && !t.ForceYes
	})
	return versions, err
}

// whyNotCurrent says why a dry run cannot take the lists for what a refresh would bring; "" if it can.
func (p *planner) whyNotCurrent(ctx context.Context, l lists) string {
	if l.outdated() || l.incomplete(p.env.DataDir) || time.Since(l.refreshed) > trustedAge {
		return staleLists
	}
	if p.env.Drift {
		return ""
	}
	if err := p.provider.current(ctx, p.env.Host.View); err != nil {
		return err.Error()
	}
	return ""
}

// refreshAll fails if it misses a repository, since any may have a newer version.
func (p *planner) refreshAll(ctx context.Context, s *session, f fetching) error {
	missed, err := p.manager.refresh(ctx, s, f)
	if err == nil && len(missed) > 0 {
		err = fmt.Errorf("%w. Mend or disable that repository, or set refresh: False to go by the old lists", missed.err())
	}
	return err
}
