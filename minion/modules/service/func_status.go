package service

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
)

// statusFunc is service.status, available, missing, enabled, disabled and masked.
type statusFunc struct {
	Name value.Value `arg:"name,required"`

	test func(condition) bool
}

func (f *statusFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	c, err := inspect(ctx, env.Host.View(), value.Str(f.Name), env.DryRun)
	return f.test(c), err
}

// condition is what templates and guards may ask about a unit.
type condition struct{ exists, masked, enabled, running bool }

// inspect describes a unit as the states so far leave it. Nothing runs on a staged node.
func inspect(ctx context.Context, view host.View, name string, dryRun bool) (condition, error) {
	p := &planner{env: &state.Env{Host: &host.Draft{View: view}, DryRun: dryRun}}
	unit, err := systemd.UnitName(name)
	if err == nil && view.Staged() {
		p.unit, err = systemd.ReadUnit(view, unit)
	} else if err == nil {
		p, err = named{Name: name}.planner(ctx, p.env)
	}
	if err != nil {
		return condition{}, err
	}
	c := condition{masked: len(p.unit.Masks) > 0, running: p.isRunning()}
	c.exists = p.unit.File != "" || c.masked || p.status.Loaded
	enablement, err := p.enablement()
	c.enabled = p.unit.File != "" && !c.masked && enablement != systemd.Disabled
	return c, err
}
