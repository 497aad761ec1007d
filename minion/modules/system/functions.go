package system

import (
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/funcs"
)

// Functions lists the system execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{{
		Name: "system.reboot", Summary: "Reboots the node, now or in at_time minutes. The job waits until it is back, for at most timeout seconds.",
		Effect: funcs.ChangesHost, LikeState: true, New: funcs.Defaults(rebootFunc{Timeout: wire.DefaultRebootTimeout}),
	}}
}
