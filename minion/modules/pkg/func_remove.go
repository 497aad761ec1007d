package pkg

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

// removeFunc is pkg.remove and pkg.purge.
type removeFunc struct {
	hostfunc.ReturnsTrue
	Name string      `arg:"name"`
	Pkgs value.Value `arg:"pkgs"`

	purge bool
}

func (f *removeFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	selected := selection{Name: f.Name, Pkgs: f.Pkgs, LockTimeout: defaultLockTimeout}
	return (&removed{selection: selected, purge: f.purge}).Plan(ctx, env)
}
