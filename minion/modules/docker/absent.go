package docker

import (
	"context"
	"fmt"

	"kmaster/internal/api/report"
	"kmaster/minion/state"
)

type containerAbsent struct {
	Name  string `arg:"name" doc:"The container."`
	Force bool   `arg:"force" doc:"Remove it even if it runs."`
}

func (a *containerAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	d, err := daemonFor(env, a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	o, err := d.occupants(ctx, a.Name)
	switch {
	case err != nil || o.current == nil && !o.untidy():
		return state.Plan{Comment: "There is no container " + a.Name}, err
	case o.current != nil && o.current.State.Running && !a.Force:
		return state.Plan{}, fmt.Errorf("the container %s runs; set force: True to remove it", a.Name)
	}
	act(env, func() { d.foresee(a.Name, nil) }, func(ctx context.Context) error {
		if err := d.tidy(ctx, a.Name, o); err != nil {
			return err
		}
		return d.remove(ctx, o.current)
	})
	return state.Plan{Comment: "Remove " + a.Name, Changes: report.Changes{"removed": a.Name}}, nil
}
