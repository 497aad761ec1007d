package service

import (
	"context"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/system/systemd"
)

// manager is the running service manager. The functions read unit files themselves.
type manager interface {
	connect(ctx context.Context, view host.View) (connection, error)
	// confirm checks that a unit which something else has started stays up.
	confirm(ctx context.Context, view host.View, unit string) error
	// reloadAction has the manager read all unit files again.
	reloadAction() host.Action
}

// connection serves one plan or one action.
type connection interface {
	status(ctx context.Context, unit string) (status, error)
	// do runs a job. Unless that is a stop, the unit must then stay up for the settle time, which may be nil.
	do(ctx context.Context, live *host.Live, job systemd.Job, unit string, settle *time.Duration) error
	// Queue hands a job to the manager, and does not wait for it.
	Queue(ctx context.Context, view host.View, job systemd.Job, unit string) error
	setEnabled(ctx context.Context, live *host.Live, unit string, on bool) error
	Close()
}

// status is what the manager holds about a unit. One that is starting or in a crash loop is neither running nor stopped.
type status struct {
	Loaded, Running, Stopped bool
	Starting                 bool
	Was                      string // for an undo record
}

type systemdManager struct{}

func (systemdManager) connect(ctx context.Context, view host.View) (connection, error) {
	bus, err := systemd.Connect(ctx, view)
	if err != nil {
		return nil, err
	}
	return systemdConnection{bus}, nil
}

func (systemdManager) confirm(ctx context.Context, view host.View, unit string) error {
	return systemd.Confirm(ctx, view, unit)
}

func (systemdManager) reloadAction() host.Action { return systemd.ReloadAction() }

// systemdConnection also records the other units that each change starts, stops, enables or disables.
type systemdConnection struct{ *systemd.Manager }

func (c systemdConnection) status(ctx context.Context, unit string) (status, error) {
	s, err := c.Steady(ctx, unit)
	return status{Loaded: s.Loaded, Running: s.Running(), Stopped: s.Stopped(), Starting: s.Starting(), Was: s.Was()}, err
}

func (c systemdConnection) do(ctx context.Context, live *host.Live, job systemd.Job, unit string, settle *time.Duration) error {
	return systemd.Observe(ctx, live, "along with "+unit, func() error { return c.Do(ctx, live.View, job, unit, settle) })
}

func (c systemdConnection) setEnabled(ctx context.Context, live *host.Live, unit string, on bool) error {
	return systemd.Observe(ctx, live, "along with "+unit, func() error { return c.SetEnabled(ctx, live, unit, on) })
}
