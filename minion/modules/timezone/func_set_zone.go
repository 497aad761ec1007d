package timezone

import (
	"context"

	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

type setZoneFunc struct {
	hostfunc.ReturnsTrue
	Zone string `arg:"timezone"`
}

// Plan leaves the hardware clock as it is.
func (f *setZoneFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return (&system{Name: f.Zone}).Plan(ctx, env)
}
