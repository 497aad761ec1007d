package pip

import (
	"context"
	"slices"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

func (l location) readUpgrades(ctx context.Context, env *hostfunc.Env) ([]upgrade, error) {
	p, err := l.find(ctx, env.Host.View(), nil)
	if err != nil {
		return nil, err
	}
	return p.upgrades(ctx, env.Host.View())
}

type listUpgradesFunc struct{ location }

func (f *listUpgradesFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	all, err := f.readUpgrades(ctx, env)
	newest := value.NewDict()
	for _, one := range all {
		newest.Set(one.Name, one.Latest+" ["+one.Type+"]")
	}
	return newest, err
}

type upgradeAvailableFunc struct {
	Name string `arg:"pkg,required"`
	location
}

func (f *upgradeAvailableFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	all, err := f.readUpgrades(ctx, env)
	return slices.ContainsFunc(all, func(one upgrade) bool { return normalize(one.Name) == normalize(f.Name) }), err
}
