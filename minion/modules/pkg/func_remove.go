package pkg

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// removeFunc is pkg.remove and pkg.purge.
type removeFunc struct {
	returnsChanges
	named

	purge bool
}

func (f *removeFunc) Plan(ctx context.Context, env *state.Env) (plan state.Plan, err error) {
	if f.before, err = f.selection().planner(ctx, env); err != nil {
		return state.Plan{}, err
	}
	return (&removed{selection: f.selection(), purge: f.purge}).Plan(ctx, env)
}

// Result has two parts for a purge with apt, where removed is about packages that had left only their configuration.
func (f *removeFunc) Result(ctx context.Context, live *host.Live) (value.Value, error) {
	after, err := f.before.provider.installed(ctx, live.View)
	changes := f.changes(after, installedVersion)
	residues := f.changes(after, func(r record) string { return r.residueOf })
	if !f.purge || after.tidy || changes.Len()+residues.Len() == 0 {
		return changes, err
	}
	return value.NewDict("removed", residues, "installed", changes), err
}
