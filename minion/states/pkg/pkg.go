// Package pkg holds the pkg.* state functions. They decide what must change, and a provider talks to the package manager.
package pkg

import (
	"slices"

	"kmaster/minion/state"
)

// Definitions lists the package's functions.
func Definitions() []state.Definition {
	selected := selection{LockTimeout: defaultLockTimeout}
	ignored := []string{"normalize", "skip_suggestions", "resolve_capabilities", "report_reboot_exit_codes", "watch_flags"}
	unsupported := []string{"env", "saltenv=base"}
	unsupportedToInstall := slices.Concat(unsupported, []string{
		"pkg_verify=False", "ignore_types", "verify_options", "only_upgrade=False", "debconf",
		"downloadonly=False", "download_only=False", "force_yes=False", "allow_downgrades=True",
		"enablerepo", "disablerepo", "disableexcludes", "setopt",
	})
	define := func(name, summary string, unsupported []string, fresh func() state.Function) state.Definition {
		return state.Definition{Name: "pkg." + name, Summary: summary, New: fresh, Unsupported: unsupported, Ignored: ignored}
	}
	return []state.Definition{
		define("installed", "Installs packages, in a given version if need be.", unsupportedToInstall,
			func() state.Function { return &installed{selection: selected} }),
		define("latest", "Installs packages, and upgrades them to the newest version.", unsupportedToInstall,
			func() state.Function { return &latest{installed{selection: selected}} }),
		define("removed", "Removes packages, and keeps their configuration.", unsupported,
			func() state.Function { return &removed{selection: selected} }),
		define("purged", "Removes packages and their configuration.", unsupported,
			func() state.Function { return &removed{selection: selected, purge: true} }),
		define("held", "Keeps packages from being upgraded or removed.", unsupported,
			func() state.Function { return &held{selection: selected} }),
	}
}
