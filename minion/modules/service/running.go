package service

import (
	"context"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
)

type running struct {
	named
	unmasking
	Enable      atBoot         `arg:"enable" doc:"Whether the unit starts at boot; by default that is left alone."`
	InitDelay   *time.Duration `arg:"init_delay" doc:"Seconds that the unit must stay up after a start; 1.5 by default for a daemon."`
	Reload      bool           `arg:"reload" doc:"React to a watched change with a reload rather than a restart."`
	Force       bool           `arg:"force" doc:"With reload, restart a unit that cannot reload."`
	FullRestart bool           `arg:"full_restart" doc:"React with a stop and a start, which is what systemd's restart does."`
}

func (r *running) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := r.planner(ctx, env)
	if err == nil {
		err = r.unmask(p)
	}
	if err == nil && r.Enable.given {
		err = p.setEnabled(r.Enable.on)
	}
	if err != nil {
		return state.Plan{}, err
	}
	if p.isRunning() {
		p.reportEarlierChange(systemd.Active, true, "started")
		return p.plan("running"), nil
	}
	if err := p.requireUsable(); err != nil {
		return state.Plan{}, err
	}
	p.proposeJob(systemd.Start, r.InitDelay)
	plan := p.plan("running")
	plan.StillReact = p.status.Starting // this start only waits for that one, which may have read the old files
	return plan, nil
}

func (r *running) React(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := r.planner(ctx, env)
	if err == nil {
		err = p.requireUsable()
	}
	if err != nil {
		return state.Plan{}, err
	}
	job := systemd.Restart
	switch {
	case !p.isRunning():
		job = systemd.Start
	case r.Reload && p.unit.CanReload():
		job = systemd.Reload
	case r.Reload && !r.Force:
		return state.Plan{}, arguments.Invalid("reload", "%s has no ExecReload; remove reload, or set force: True", p.unit.Name)
	}
	p.proposeJob(job, r.InitDelay)
	return p.plan("running"), nil
}
