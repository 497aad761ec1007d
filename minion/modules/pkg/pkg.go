// Package pkg holds the pkg.* state functions. They decide what must change, and a provider talks to the package manager.
package pkg

import (
	"slices"

	"kmaster/minion/state"
)

// Definitions lists the package's functions.
func Definitions() []state.Definition {
	usual := running{LockTimeout: defaultLockTimeout}
	selected := selection{running: usual}
	unsupported := []string{"saltenv=base", "normalize=True", "split_arch=True"}
	unsupportedToInstall := slices.Concat(unsupported, []string{
		"pkg_verify=False", "ignore_types", "verify_options", "only_upgrade=False", "debconf",
		"downloadonly=False", "download_only=False", "allow_downgrades=True",
		"advisory_ids", "branch", "diff_attr", "get_extra_options=False", "verify_ssl=True",
	})
	noEffect := map[string]string{
		"skip_suggestions":         "No other names are suggested for a package that is not found.",
		"resolve_capabilities":     "A name that another package provides is always resolved.",
		"report_reboot_exit_codes": "It is for Windows.",
		"watch_flags":              "It is for Gentoo.",
		"with_origin":              "It is for FreeBSD.",
	}
	traits := state.Traits{
		Subject: state.Package, IgnoresUnknown: true,
		Roles: map[string]state.Role{"pkgs": state.Packages, "sources": state.Packages | state.Sources},
	}
	define := func(name, summary string, unsupported []string, fresh func() state.Function) state.Definition {
		return state.Definition{Name: "pkg." + name, Summary: summary, New: fresh, Traits: traits, Unsupported: unsupported, NoEffect: noEffect}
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
		define("unheld", "Releases packages that are held.", unsupported,
			func() state.Function { return &unheld{selection: selected} }),
		define("downloaded", "Fetches packages into apt's cache, and installs nothing.", unsupported,
			func() state.Function { return &downloaded{selection: selected} }),
		define("group_installed", "Installs the mandatory and default packages of a group of dnf.", unsupported,
			func() state.Function { return &groupInstalled{running: usual} }),
		define("patch_installed", "Installs the upgrades that advisories of dnf call for.", append([]string{"downloadonly=False"}, unsupported...),
			func() state.Function { return &patchInstalled{running: usual} }),
		{Name: "pkg.uptodate", Summary: "Upgrades all packages.", New: func() state.Function { return &upToDate{running: usual} },
			Traits: state.Traits{Subject: state.Package, Kind: state.Follows, IgnoresUnknown: true, Roles: traits.Roles}, NoEffect: noEffect,
			Unsupported: slices.Concat(unsupported, []string{
				"downloadonly=False", "download_only=False", "allow_downgrades=False", "minimal=False", "obsoletes=True", "diff_attr", "branch",
				"security", "exclude",
			})},
		{Name: "pkg.available", Summary: "Fails if a package is too old: the installed one, or else the one that pkg.installed would bring. Changes nothing.",
			New:    func() state.Function { return &available{selection: selected} },
			Traits: state.Traits{Subject: state.Package, Kind: state.Elsewhere, Writing: state.NoText, SelfContained: true}},
	}
}
