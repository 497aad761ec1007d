package systemd

import (
	"context"
	"errors"
	"fmt"

	"kmaster/minion/host"
)

// Aspect is one of a unit's two switches.
type Aspect int

// The aspects.
const (
	Active Aspect = iota
	AtBoot
)

// Switch names one aspect of one unit. It is the key of the fact that holds its Setting.
type Switch struct {
	Unit   string
	Aspect Aspect
}

// Setting is how this run has left a Switch.
type Setting struct {
	On bool
	// Cause, if set, is what changed the switch as a side effect, such as a package that starts its service.
	// A dry run cannot foresee that, and shows the change at the first state that asks for it. So does the apply.
	Cause string
}

// Observe runs change, and records under cause each unit that was started, stopped, enabled or disabled meanwhile.
func Observe(ctx context.Context, live *host.Live, cause string, change func() error) error {
	if running, err := booted(live.View); !running {
		return errors.Join(err, change())
	}
	before, err := switchedOn(ctx, live.View)
	if err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	after, err := switchedOn(ctx, live.View)
	if err != nil {
		return err
	}
	for _, side := range []map[Switch]bool{before, after} {
		for key := range side {
			if before[key] != after[key] {
				live.Assume(key, Setting{On: after[key], Cause: cause})
			}
		}
	}
	return nil
}

func switchedOn(ctx context.Context, view host.View) (map[Switch]bool, error) {
	manager, err := Connect(ctx, view)
	if err != nil {
		return nil, err
	}
	defer manager.Close()
	units, err := manager.bus.ListUnitsContext(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot list systemd's units: %w", err)
	}
	on := map[Switch]bool{}
	for _, unit := range units {
		// A package does not always wait for its service to come up.
		if (Status{active: unit.ActiveState}).Running() || unit.JobType == string(Start) {
			on[Switch{unit.Name, Active}] = true
		}
	}
	linked, err := linkedUnits(view, ConfigDir)
	for name := range linked {
		on[Switch{name, AtBoot}] = true
	}
	return on, err
}
