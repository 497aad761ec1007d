package pkg

import (
	"context"
	"maps"
	"slices"
	"strings"

	"kmaster/minion/state"
)

type unheld struct {
	selection
	All bool `arg:"all" doc:"Release every package that is held."`
}

func (u *unheld) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := u.planner(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	if p.manager == DNF {
		return state.Plan{}, errNoHolds
	}
	named, settled := slices.Sorted(maps.Keys(p.inventory.packages)), "No package is held"
	if !u.All {
		wants, err := u.wants(p, validName)
		if err != nil {
			return state.Plan{}, err
		}
		named = names(wants)
		settled = "Not held: " + strings.Join(named, ", ")
	}
	t := transaction{unhold: slices.DeleteFunc(named, func(name string) bool { return !p.inventory.packages[name].held })}
	if t.isEmpty() {
		return state.Plan{Comment: settled}, nil
	}
	return p.propose(forecast{transaction: t}, t.decided, verifyHolds), nil
}
