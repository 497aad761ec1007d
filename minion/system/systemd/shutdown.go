package systemd

import "context"

// IsStopping reports whether systemd is shutting the machine down.
func (m *Manager) IsStopping(ctx context.Context) bool {
	state, err := m.bus.SystemStateContext(ctx)
	return err == nil && state.Value.Value() == "stopping"
}
