package pkg

import (
	"context"
	"time"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

const defaultLockTimeout = 5 * time.Minute

// Installed returns the version of each package, as the states so far leave it. A staged node has none.
func Installed(ctx context.Context, view host.View, grains *value.Dict) (map[string]string, error) {
	versions := map[string]string{}
	if _, err := view.Stat(dpkgStatus); view.Staged() && host.IsMissing(err) {
		return versions, nil
	}
	manager, err := ChooseManager(view, grains, "")
	if err != nil {
		return nil, err
	}
	inv, err := currentInventory(ctx, view, manager)
	for name, have := range inv.packages {
		if have.version != "" {
			versions[name] = have.version
		}
	}
	return versions, err
}

// Calls returns the functions of Salt's pkg module that no state function stands for, for module.run.
func Calls() map[string]func() state.Function {
	return map[string]func() state.Function{"pkg.refresh_db": func() state.Function { return &refreshDB{} }}
}

type refreshDB struct{}

func (*refreshDB) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	manager, err := ChooseManager(env.Host.View, env.Renderer.Node().Grains, "")
	if err != nil {
		return state.Plan{}, err
	}
	return state.Plan{}, manager.Refresh(env, func(string) bool { return true })
}
