package systemd

import (
	"context"
	"fmt"
	"slices"

	"github.com/coreos/go-systemd/v22/dbus"
)

// InUse reports whether a unit has not stopped or, for a template, whether any of its instances has not.
func (m *Manager) InUse(ctx context.Context, name string) (bool, error) {
	pattern := withInstance(name, "*")
	if pattern == name {
		status, err := m.Status(ctx, name)
		return !status.Stopped(), err
	}
	instances, err := m.bus.ListUnitsByPatternsContext(ctx, nil, []string{pattern})
	if err != nil {
		return false, fmt.Errorf("cannot ask systemd about the instances of %s: %w", name, err)
	}
	return slices.ContainsFunc(instances, func(unit dbus.UnitStatus) bool { return !Status{active: unit.ActiveState}.Stopped() }), nil
}
