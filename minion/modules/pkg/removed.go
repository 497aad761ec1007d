package pkg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/salt/python/fnmatch"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type removed struct {
	selection
	purge bool
}

func (r *removed) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := r.planner(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	wants, err := r.wants(p, validPattern)
	if err != nil {
		return state.Plan{}, err
	}
	t := transaction{remove: r.present(wants, p.inventory), purge: r.purge}
	if t.isEmpty() {
		plan := state.Plan{Comment: "Not installed: " + strings.Join(names(wants), ", ")}
		if blind, _ := host.Fact[bool](env.Host.View, blindKey{}); blind {
			plan.Unsure = "an earlier package may bring it as a dependency"
		}
		return plan, nil
	}
	for _, name := range t.remove {
		if p.inventory.packages[name].held {
			return state.Plan{}, fmt.Errorf("%s is held; release it first with hold: False", name)
		}
	}
	next, err := p.simulate(ctx, t)
	if err != nil {
		return state.Plan{}, err
	}
	return p.propose(next, t.decided, func(_ transaction, after inventory) error {
		if left := r.present(wants, after); len(left) > 0 {
			return fmt.Errorf("the package manager reported success, but did not remove %s", strings.Join(left, ", "))
		}
		return nil
	}), nil
}

// present returns the packages that have to go.
func (r *removed) present(wants []want, inv inventory) []string {
	found := map[string]bool{}
	for _, w := range wants {
		for name, have := range inv.packages {
			remains := have.broken != "" || (r.purge && have.residue)
			if (w.version.allows(have.version) || (remains && len(w.version.conditions) == 0)) && fnmatch.Match(w.name, name) {
				found[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// decided is the decision for a transaction that does not depend on the lists.
func (t transaction) decided(context.Context, *session, inventory) (transaction, error) {
	return t, nil
}
