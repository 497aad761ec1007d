package service

import (
	"context"

	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/systemd"
)

type enabled struct {
	named
	unmasking
}

func (e *enabled) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := e.planner(ctx, env)
	if err == nil {
		err = e.unmask(p)
	}
	if err != nil {
		return state.Plan{}, err
	}
	err = p.setEnabled(true)
	return p.plan("enabled"), err
}

type disabled struct{ named }

func (d *disabled) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := d.planner(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	err = p.setEnabled(false)
	return p.plan("not enabled"), err
}

func (p *planner) setEnabled(want bool) error {
	verb, goal := "disable", systemd.Disabled
	if want {
		verb, goal = "enable", systemd.Enabled
		if err := p.requireUsable(); err != nil {
			return err
		}
	}
	now, err := p.enablement()
	switch {
	case err != nil:
		return err
	case now == systemd.Static:
		p.env.Note("%s has nothing to %s: only other units start it", p.unit.Name, verb)
	case now != goal:
		undo := host.Known(host.Inverse{Kind: host.UnitAtBoot, Name: p.unit.Name, Was: now.Was()})
		p.flip(verb, systemd.AtBoot, want, undo, func(ctx context.Context, live *host.Live, manager *systemd.Manager) error {
			return manager.SetEnabled(ctx, live, p.unit.Name, want)
		})
	default:
		p.claim(systemd.AtBoot, want, verb+"d")
		if !want {
			p.doubtAbsence()
		}
	}
	return nil
}

func (p *planner) enablement() (systemd.Enablement, error) {
	on, known := p.predicted(systemd.AtBoot)
	switch {
	case known && on:
		return systemd.Enabled, nil
	case known, len(p.unit.Masks) > 0, p.unit.File == "" && !p.status.Loaded:
		return systemd.Disabled, nil
	}
	return p.unit.Enablement(p.env.Host.View)
}
