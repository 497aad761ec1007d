package pkg

import (
	"context"
	"maps"
	"slices"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type listUpgradesFunc struct {
	listsQuery
	Full bool `arg:"dist_upgrade"`
}

func (f *listUpgradesFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	upgrades := value.NewDict()
	err := f.ask(ctx, env, func(m Manager, p provider, inv inventory) error {
		versions, err := p.simulate(ctx, env.Host.View(), upgradeOfAll(f.Full, f.fetching))
		for _, name := range slices.Sorted(maps.Keys(versions)) {
			// Salt lists new dependencies with apt, and not with dnf.
			if versions[name] != "" && (m == Apt || inv.packages[inv.key(name)].version != "") {
				upgrades.Set(inv.key(name), versions[name])
			}
		}
		return err
	})
	return upgrades, err
}
