package service

import (
	"context"

	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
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
	parts, err := p.parts()
	if err != nil {
		return err
	}
	var inverses []host.Inverse
	for _, part := range parts {
		if part.now != goal {
			inverses = append(inverses, host.Inverse{Kind: host.UnitAtBoot, Name: part.name, Was: part.now.Was()})
		}
	}
	scriptStarts := false
	if _, known := p.predicted(systemd.AtBoot); !want && !known {
		if scriptStarts, err = p.unit.ScriptStarts(p.env.Host.View); err != nil {
			return err
		}
	}
	switch {
	case len(inverses) > 0 || scriptStarts:
		keys := []systemd.Switch{p.key(systemd.AtBoot)}
		for _, part := range parts {
			keys = append(keys, systemd.Switch{Unit: part.name, Aspect: systemd.AtBoot})
		}
		var undo host.Inverter // nil if only an init script's links change, which no undo puts back
		if len(inverses) > 0 {
			undo = host.KnownInverses(inverses...)
		}
		p.proposeSwitch(verb, keys, want, undo, func(ctx context.Context, live *host.Live, conn connection) error {
			return conn.setEnabled(ctx, live, p.unit.Name, want)
		})
	case len(parts) == 0:
		p.env.Note("%s has nothing to %s: only other units start it", p.unit.Name, verb)
	default:
		p.reportEarlierChange(systemd.AtBoot, want, verb+"d")
		if !want {
			p.unsureIfMissing()
		}
	}
	return nil
}

// part is a unit that can be enabled.
type part struct {
	name string
	now  systemd.Enablement
}

// parts returns the unit itself or, if it has only Also=, the units that it names.
func (p *planner) parts() ([]part, error) {
	own, err := p.unit.Enablement(p.env.Host.View)
	if err != nil {
		return nil, err
	}
	units := []systemd.Unit{p.unit}
	if own == systemd.Static && p.unit.File != "" && len(p.unit.Masks) == 0 {
		if units, err = p.unit.Members(p.env.Host.View); err != nil {
			return nil, err
		}
	}
	var parts []part
	for _, unit := range units {
		now, err := (&planner{env: p.env, unit: unit, status: p.status}).enablement()
		if err != nil {
			return nil, err
		} else if now != systemd.Static {
			parts = append(parts, part{unit.Name, now})
		}
	}
	return parts, nil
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
