package pkg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/minion/state"
)

type held struct {
	selection
	Replace bool `arg:"replace" doc:"Release every other package that is held."`
}

func (h *held) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := h.planner(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	if p.manager == DNF {
		return state.Plan{}, errNoHolds
	}
	wants, err := h.wants(p, validName)
	if err != nil {
		return state.Plan{}, err
	}
	var t transaction
	for _, w := range wants {
		if err := p.holdable(ctx, w); err != nil {
			return state.Plan{}, err
		}
		if !p.inventory.packages[w.name].held {
			t.hold = append(t.hold, w.name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.inventory.packages)) {
		if h.Replace && p.inventory.packages[name].held && !slices.Contains(names(wants), name) {
			t.unhold = append(t.unhold, name)
		}
	}
	if t.isEmpty() {
		return state.Plan{Comment: "Held: " + strings.Join(names(wants), ", ")}, nil
	}
	return p.propose(forecast{transaction: t}, t.decided, verifyHolds), nil
}

// holdable fails if holding the package would freeze the wrong version, or nothing at all.
func (p *planner) holdable(ctx context.Context, w want) error {
	have := p.inventory.packages[w.name]
	if have.version != "" && !w.version.allows(have.version) {
		return fmt.Errorf("%s is at %s, not %s; use pkg.installed with hold: True", w.name, have.version, w.version.text)
	}
	if have.version != "" || have.held {
		return nil
	}
	offers, err := p.provider.offers(ctx, p.env.Host.View, []string{w.name}, fetching{})
	if err == nil && len(offers[w.name].versions) == 0 {
		return state.Missing("%s is not installed, and not in the package lists", w.name)
	}
	return err
}
