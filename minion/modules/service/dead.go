package service

import (
	"context"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
)

type dead struct {
	named
	unmasking
	Enable    atBoot        `arg:"enable" doc:"Whether the unit starts at boot; by default that is left alone."`
	InitDelay time.Duration `arg:"init_delay" doc:"Seconds to wait after a stop."`
}

func (d *dead) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := d.planner(ctx, env)
	if err == nil && d.Enable.on { // as in Salt, only enabling removes a mask
		err = d.unmask(p)
	}
	if err != nil {
		return state.Plan{}, err
	}
	if p.isStopped() {
		p.unsureIfMissing()
		p.reportEarlierChange(systemd.Active, false, "stopped")
	} else {
		p.proposeJob(systemd.Stop, nil)
		if d.InitDelay > 0 {
			env.Host.Act(host.Action{Harmless: true, Run: d.pause})
		}
	}
	// As in Salt, a unit that does not exist is dead whatever enable says.
	if d.Enable.given && (p.unit.File != "" || !d.Enable.on) {
		err = p.setEnabled(d.Enable.on)
	}
	return p.plan("stopped"), err
}

// React stops the unit if anything has started it again.
func (d *dead) React(ctx context.Context, env *state.Env) (state.Plan, error) {
	return d.Plan(ctx, env)
}

func (d *dead) pause(ctx context.Context, _ *host.Live) (host.Outcome, error) {
	select {
	case <-ctx.Done():
	case <-time.After(d.InitDelay):
	}
	return host.Outcome{}, context.Cause(ctx)
}
