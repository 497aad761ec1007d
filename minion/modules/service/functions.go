package service

import (
	"kmaster/internal/salt/funcs"
	"kmaster/minion/system/systemd"
)

// Functions lists the service execution functions.
func Functions() []funcs.Definition {
	asking := func(name, summary string, test func(condition) bool, unsupported ...string) funcs.Definition {
		return funcs.Definition{
			Name: "service." + name, Summary: summary, Effect: funcs.ReadsHost, Recorded: true,
			New: funcs.Defaults(statusFunc{test: test}), Unsupported: unsupported,
		}
	}
	changing := func(name, summary string, create func() any, order string, unsupported ...string) funcs.Definition {
		return funcs.Definition{
			Name: "service." + name, Summary: summary, Effect: funcs.ChangesHost, LikeState: true,
			New: create, Order: order, Unsupported: unsupported,
		}
	}
	listing := func(name, summary string, create func() any, unsupported ...string) funcs.Definition {
		return funcs.Definition{Name: "service." + name, Summary: summary, Effect: funcs.ReadsHost, Recorded: true, New: create, Unsupported: unsupported}
	}
	const root = "root=False"
	status := asking("status", "Tells whether a unit runs.", func(c condition) bool { return c.running })
	status.NoEffect = map[string]string{"sig": "As in Salt, systemd is asked, and not the list of processes."}
	return []funcs.Definition{
		status,
		asking("available", "Tells whether a unit exists.", func(c condition) bool { return c.exists }),
		asking("missing", "Tells whether a unit does not exist.", func(c condition) bool { return !c.exists }),
		asking("enabled", "Tells whether a unit starts at boot.", func(c condition) bool { return c.enabled }, "root"),
		asking("disabled", "Tells whether a unit does not start at boot.", func(c condition) bool { return !c.enabled }, "root"),
		asking("masked", "Tells whether a unit is masked.", func(c condition) bool { return c.masked }, "runtime=False", "root"),
		listing("get_all", "Lists the units and the init scripts.", funcs.Defaults(getAllFunc{}), "root"),
		listing("get_enabled", "Lists the units that are enabled.", funcs.Defaults(getByStateFunc{state: "enabled"}), "root"),
		listing("get_disabled", "Lists the units that are disabled.", funcs.Defaults(getByStateFunc{state: "disabled"}), "root"),
		listing("get_static", "Lists the units that cannot be enabled.", funcs.Defaults(getByStateFunc{state: "static"}), "root"),
		listing("get_running", "Lists the units that run.", funcs.Defaults(getRunningFunc{})),

		changing("start", "Starts a unit.", funcs.Defaults(startFunc{}), "name no_block unmask unmask_runtime"),
		changing("stop", "Stops a unit.", funcs.Defaults(stopFunc{}), "name no_block"),
		changing("enable", "Makes a unit start at boot.", funcs.Defaults(enableFunc{}), "name no_block unmask unmask_runtime root", root),
		changing("disable", "Keeps a unit from starting at boot.", funcs.Defaults(disableFunc{}), "name no_block root", root),
		changing("mask", "Makes a unit impossible to start.", funcs.Defaults(maskFunc{}), "name runtime root", root),
		changing("unmask", "Removes a unit's mask.", funcs.Defaults(unmaskFunc{}), "name runtime root", root),
		changing("restart", "Restarts a unit.", funcs.Defaults(restartFunc{job: systemd.Restart}), "name no_block"),
		changing("reload", "Has a unit reload its settings.", funcs.Defaults(restartFunc{job: systemd.Reload}), "name no_block"),
		changing("force_reload", "Reloads a unit, or restarts one that cannot reload.", funcs.Defaults(restartFunc{job: systemd.Reload, force: true}), "name no_block"),
		changing("systemctl_reload", "Has systemd read the units' files again.", funcs.Defaults(systemctlReloadFunc{}), ""),
	}
}
