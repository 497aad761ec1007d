package service

import (
	"context"
	"fmt"

	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
)

// Condition is what templates and guards may ask about a unit.
type Condition struct{ Exists, Masked, Enabled, Running bool }

// Inspect describes a unit as the states so far leave it. Nothing runs on a staged node.
func Inspect(ctx context.Context, view host.View, name string, dryRun bool) (Condition, error) {
	p := &planner{env: &state.Env{Host: &host.Draft{View: view}, DryRun: dryRun}}
	unit, err := systemd.UnitName(name)
	if err == nil && view.Staged() {
		p.unit, err = systemd.ReadUnit(view, unit)
	} else if err == nil {
		p, err = named{Name: name}.planner(ctx, p.env)
	}
	if err != nil {
		return Condition{}, err
	}
	c := Condition{Masked: len(p.unit.Masks) > 0, Running: p.isRunning()}
	c.Exists = p.unit.File != "" || c.Masked || p.status.Loaded
	enablement, err := p.enablement()
	c.Enabled = p.unit.File != "" && !c.Masked && enablement != systemd.Disabled
	return c, err
}

// Calls returns the functions of Salt's service module that no state function stands for, for module.run.
func Calls() map[string]func() state.Function {
	return map[string]func() state.Function{
		"service.restart":          func() state.Function { return &cycle{job: systemd.Restart} },
		"service.reload":           func() state.Function { return &cycle{job: systemd.Reload} },
		"service.force_reload":     func() state.Function { return &cycle{job: systemd.Reload, force: true} },
		"service.systemctl_reload": func() state.Function { return &daemonReload{} },
	}
}

type cycle struct {
	named
	job   systemd.Job
	force bool
}

func (c *cycle) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := c.planner(ctx, env)
	if err == nil {
		err = p.requireUsable()
	}
	if err != nil {
		return state.Plan{}, err
	}
	switch {
	case c.job != systemd.Reload:
		p.job(c.job, nil)
	case !p.isRunning() && env.Unforeseen != "":
		p.unsure = env.Unforeseen + " may start " + p.unit.Name
	case !p.isRunning() && c.force: // like systemctl, it leaves a stopped unit alone
	case !p.isRunning():
		return state.Plan{}, fmt.Errorf("%s is not running, so it cannot be reloaded", p.unit.Name)
	case p.unit.CanReload():
		p.job(systemd.Reload, nil)
	case c.force:
		p.job(systemd.Restart, nil)
	default:
		return state.Plan{}, fmt.Errorf("%s has no ExecReload; use service.restart", p.unit.Name)
	}
	return p.plan("stopped"), nil
}

type daemonReload struct{}

func (*daemonReload) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	env.Host.Act(systemd.ReloadAction())
	return state.Plan{}, nil
}
