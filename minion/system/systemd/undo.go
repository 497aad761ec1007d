package systemd

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"kmaster/minion/host"
)

// How a unit was before a job, as an undo record has it.
const (
	WasOn       = "on"
	WasOff      = "off"
	WasUnsteady = "unsteady"     // starting, or in a crash loop
	WasRuntime  = "until-reboot" // enabled in /run
)

// Was says whether the unit is running, for an undo record.
func (s Status) Was() string {
	switch {
	case s.Running():
		return WasOn
	case s.Stopped():
		return WasOff
	}
	return WasUnsteady
}

// Was says whether the unit starts at boot, for an undo record.
func (e Enablement) Was() string {
	return map[Enablement]string{Enabled: WasOn, Disabled: WasOff, EnabledUntilReboot: WasRuntime}[e]
}

// RunsOnce reports whether starting the unit only runs a command, and leaves nothing to stop.
func (u Unit) RunsOnce() bool {
	last := func(key string) string {
		if words := u.settings[key]; len(words) > 0 {
			return strings.ToLower(words[len(words)-1])
		}
		return ""
	}
	return last("Service.Type") == "oneshot" && !slices.Contains([]string{"1", "y", "yes", "t", "true", "on"}, last("Service.RemainAfterExit"))
}

// IsUnitFile reports whether systemd reads a path when it loads its units.
func IsUnitFile(name string) bool {
	return slices.ContainsFunc(searchPath, func(dir string) bool { return strings.HasPrefix(name, dir+"/") })
}

// InverseOf returns the inverses of a job: the unit's own, and those of the running units that it may take down.
func InverseOf(job Job, name, was string) host.Inverter {
	return func(ctx context.Context, live *host.Live) ([]host.Inverse, error) {
		m, err := Connect(ctx, live.View)
		if err != nil {
			return nil, err
		}
		defer m.Close()
		inverses := []host.Inverse{{Kind: host.UnitActive, Name: name, Was: was, Job: string(job)}}
		seen := map[string]bool{name: true}
		for i := 0; i < len(inverses); i++ {
			status, err := m.Status(ctx, inverses[i].Name)
			if err != nil {
				return nil, err
			}
			for _, other := range status.dependents {
				if seen[other] || path.Ext(other) == ".scope" {
					continue
				}
				seen[other] = true
				if status, err := m.Status(ctx, other); err != nil {
					return nil, err
				} else if status.Running() {
					inverses = append(inverses, host.Inverse{Kind: host.UnitActive, Name: other, Was: WasOn})
				}
			}
		}
		return inverses, nil
	}
}

// RestoreEnablement makes a unit start at boot as it did, and reports whether that took a change.
func (m *Manager) RestoreEnablement(ctx context.Context, live *host.Live, name, was string) (bool, error) {
	unit, err := ReadUnit(live.View, name)
	if err != nil || unit.File == "" {
		return false, err
	}
	now, err := unit.Enablement(live.View)
	if err != nil || now.Was() == was || now == Static {
		return false, err
	}
	if err = m.SetEnabled(ctx, live, name, was == WasOn); err == nil && was == WasRuntime {
		_, _, err = m.bus.EnableUnitFilesContext(ctx, []string{unit.Name}, true, false)
		err = errors.Join(err, m.Reload(ctx))
	}
	return true, err
}

// ForgetFailure clears a unit's failed state, if it has one.
func (m *Manager) ForgetFailure(ctx context.Context, name string) {
	_ = m.bus.ResetFailedUnitContext(ctx, name) // fails only for a unit that is no longer loaded
}
