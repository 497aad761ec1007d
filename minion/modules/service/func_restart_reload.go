package service

import (
	"context"
	"fmt"

	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
)

// restartFunc is service.restart, reload and force_reload.
type restartFunc struct {
	hostfunc.ReturnsTrue
	named
	job   systemd.Job
	force bool
}

func (c *restartFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := c.planner(ctx, env)
	if err == nil {
		err = p.requireUsable()
	}
	if err != nil {
		return state.Plan{}, err
	}
	switch {
	case c.job != systemd.Reload:
		p.proposeJob(c.job, nil)
	case !p.isRunning() && env.UnknownEffects != "":
		p.unsure = env.UnknownEffects + " may start " + p.unit.Name
	case !p.isRunning() && c.force: // like systemctl, it leaves a stopped unit alone
	case !p.isRunning():
		return state.Plan{}, fmt.Errorf("%s is not running, so it cannot be reloaded", p.unit.Name)
	case p.unit.CanReload():
		p.proposeJob(systemd.Reload, nil)
	case c.force:
		p.proposeJob(systemd.Restart, nil)
	default:
		return state.Plan{}, fmt.Errorf("%s has no ExecReload; use service.restart", p.unit.Name)
	}
	return p.plan("stopped"), nil
}
