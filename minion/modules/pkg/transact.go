package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
)

// unknownVersion is Salt's word for the version that a dry run cannot name.
const unknownVersion = "installed"

// forecast is a transaction with the versions that it is expected to leave; "" for a removal.
type forecast struct {
	transaction
	versions map[string]string
	blind    bool // the dependencies are not known
}

// blindKey is the key of the fact that this run has installed something whose dependencies a dry run cannot know.
// Such a dry run shows a dependency as a change at the first state that names it. To match, the apply
// keeps each such change under a dependencyKey, for that state to report.
type (
	blindKey      struct{}
	dependencyKey string
)

// releasedKey is the key of the fact that a dry run has released a hold, which the package manager still heeds.
type releasedKey struct{}

func (t transaction) isEmpty() bool {
	return !t.changesVersions() && len(t.hold)+len(t.unhold) == 0
}

func (t transaction) changesVersions() bool {
	return len(t.install)+len(t.remove) > 0 || t.upgrade != ""
}

func (t transaction) installNames() []string {
	all := make([]string, len(t.install))
	for i, goal := range t.install {
		all[i] = goal.name
	}
	return all
}

func (t transaction) comment() string {
	if len(t.advisories) > 0 {
		return "Install the upgrades for " + strings.Join(t.advisories, ", ")
	}
	if t.upgrade != "" {
		return "Upgrade all packages"
	}
	removal := "Remove"
	if t.purge {
		removal = "Purge"
	}
	released := slices.DeleteFunc(slices.Clone(t.unhold), func(name string) bool { return slices.Contains(t.hold, name) })
	var parts []string
	for i, group := range [][]string{t.installNames(), t.remove, t.hold, released} {
		if len(group) > 0 {
			parts = append(parts, []string{"Install", removal, "Hold", "Release"}[i]+" "+strings.Join(group, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

// simulate adds, for a dry run, the other packages that the package manager would change.
func (p *planner) simulate(ctx context.Context, t transaction) (forecast, error) {
	next := forecast{transaction: t, versions: map[string]string{}}
	next.blind = slices.ContainsFunc(t.install, func(goal target) bool { return goal.file != nil })
	if p.env.DryRun && !next.blind && t.changesVersions() {
		versions, err := p.provider.simulate(ctx, p.env.Host.View, t)
		// The package manager does not see what this dry run has left out, which may be what it lacks.
		if err != nil && !p.env.Host.HasUnknownEffects(host.PackageContents) {
			return next, err
		}
		for name, version := range versions {
			next.versions[p.inventory.key(name)] = version
		}
	}
	for _, goal := range t.install {
		if goal.version != "" || len(next.versions) == 0 {
			next.versions[goal.name] = cmp.Or(goal.version, unknownVersion)
		}
	}
	for _, name := range t.remove {
		next.versions[name] = ""
	}
	return next, nil
}

// propose adds the action for a forecast. When it runs, decide has the last word, and verify checks the outcome.
func (p *planner) propose(
	next forecast, decide func(context.Context, *session, inventory) (transaction, error), verify func(transaction, inventory) error,
) state.Plan {
	predicted := p.inventory.after(next.transaction, next.versions)
	changes := p.inventory.changesTo(predicted, next.transaction)
	action := host.Action{
		Predict: func(facts host.Facts) {
			facts.Assume(predictedKey(p.manager), predicted)
			if slices.ContainsFunc(next.unhold, func(name string) bool { return !predicted.packages[name].held }) {
				facts.Assume(releasedKey{}, true)
			}
			next.remember(facts, next.transaction, changes)
		},
		Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			s := p.session(live)
			t, err := decide(ctx, s, p.inventory)
			if err != nil || t.isEmpty() {
				return host.Outcome{Comment: s.settled, Changes: report.Changes{}, Unchanged: true}, err
			}
			outcome, err := p.transact(ctx, s, t, verify)
			next.remember(live.Facts, t, outcome.Changes)
			return outcome, err
		},
	}
	if len(next.versions) > 0 || next.upgrade != "" {
		action.UnknownEffects = host.PackageContents
	}
	p.env.Host.Act(action)
	return state.Plan{Comment: next.comment(), Changes: changes}
}

// transact reports what has changed even if the transaction fails half way.
func (p *planner) transact(ctx context.Context, s *session, t transaction, verify func(transaction, inventory) error) (host.Outcome, error) {
	failure := systemd.Observe(ctx, s.live, "by its package", func() error { return p.provider.apply(ctx, s, t) })
	after, err := p.provider.installed(context.WithoutCancel(ctx), s.live.View)
	if err != nil {
		return host.Outcome{}, errors.Join(failure, err)
	}
	if failure == nil {
		failure = errors.Join(verify(t, after), verifyHolds(t, after))
	}
	changes := p.inventory.changesTo(after, t)
	comment := strings.Join(append([]string{t.comment()}, s.remarks...), ". ")
	return host.Outcome{Comment: comment, Changes: changes, Unchanged: len(changes) == 0}, failure
}

func verifyHolds(t transaction, after inventory) error {
	for _, name := range slices.Concat(t.hold, t.unhold) {
		if after.packages[name].held != slices.Contains(t.hold, name) {
			return fmt.Errorf("the package manager reported success, but the hold on %s has not changed", name)
		}
	}
	return nil
}

// remember keeps the changes that a transaction made in passing; see blindKey.
func (f forecast) remember(facts host.Facts, t transaction, changes report.Changes) {
	if f.blind {
		facts.Assume(blindKey{}, true)
	}
	if facts[blindKey{}] == nil {
		return
	}
	for name, change := range changes {
		facts.Assume(dependencyKey(name), change)
	}
	for _, name := range slices.Concat(t.installNames(), t.remove, t.hold, t.unhold) {
		delete(facts, dependencyKey(name))
	}
}

// claim returns settled, unless an earlier state has installed some of the packages in passing; see blindKey.
func (p *planner) claim(names []string, settled state.Plan) state.Plan {
	changes := report.Changes{}
	for _, name := range names {
		if change, ok := host.Fact[map[string]any](p.env.Host.View, dependencyKey(name)); ok && change["old"] == "" {
			changes[name] = change
		}
	}
	if len(changes) == 0 || p.env.Rechecking {
		return settled
	}
	forget := func(facts host.Facts) {
		for name := range changes {
			delete(facts, dependencyKey(name))
		}
	}
	p.env.Host.Act(host.Action{Predict: forget, Harmless: true, Run: func(_ context.Context, live *host.Live) (host.Outcome, error) {
		forget(live.Facts)
		return host.Outcome{}, nil
	}})
	return state.Plan{Comment: "Installed as a dependency: " + strings.Join(slices.Sorted(maps.Keys(changes)), ", "), Changes: changes}
}
