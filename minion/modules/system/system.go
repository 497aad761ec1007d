// Package system has the functions that reboot a node.
package system

import (
	"time"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/state"
)

// Definitions lists the system state functions.
func Definitions() []state.Definition {
	return []state.Definition{{
		Name:    "system.rebooted",
		Summary: "Reboots the node if it has a cause, and goes on with the run after the boot. It reacts to watch.",
		New:     func() state.Function { return &rebooted{Timeout: wire.DefaultRebootTimeout} },
		// Unlike System, this reach lets the offline commands find faults in the arguments.
		Reach:  state.FilesAndSystem,
		Traits: state.Traits{Subject: state.Nothing, Kind: state.Elsewhere, Writing: state.NoText, Reboots: true, Transient: true},
	}}
}

func checkTimeout(timeout time.Duration) error {
	if timeout <= 0 || timeout > wire.MaxRebootTimeout {
		return arguments.Invalid("timeout", "want more than 0 and at most %.0f seconds", wire.MaxRebootTimeout.Seconds())
	}
	return nil
}
