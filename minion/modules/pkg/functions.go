package pkg

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the pkg execution functions. pkg.version_cmp needs no host, and is in internal/salt/funcs.
func Functions() []funcs.Definition {
	unsupported := []string{"removed=False", "purge_desired=False"}
	noEffect := map[string]string{"use_context": "The answer is always current."}
	const repositories = " cache_valid_time fromrepo enablerepo disablerepo disableexcludes setopt provider"
	fresh := listsQuery{Refresh: true}
	reading := func(name, summary string, create func() any, order string, aliases ...string) funcs.Definition {
		return funcs.Definition{
			Name: "pkg." + name, Aliases: aliases, Summary: summary, Effect: funcs.ReadsHost, Recorded: true, LikeState: true,
			New: create, Order: order, Unsupported: []string{"branch"},
		}
	}
	changing := func(name, summary string, create func() any, order string, unsupported ...string) funcs.Definition {
		return funcs.Definition{
			Name: "pkg." + name, Summary: summary, Effect: funcs.ChangesHost, LikeState: true, New: create, Order: order, Unsupported: unsupported,
		}
	}
	return []funcs.Definition{
		{Name: "pkg.version", Summary: "Returns the installed versions of some packages.", Effect: funcs.ReadsHost, Recorded: true,
			New: funcs.Defaults(versionFunc{}), Unsupported: unsupported, NoEffect: noEffect},
		{Name: "pkg.list_pkgs", Summary: "Returns the version of every installed package.", Effect: funcs.ReadsHost, Recorded: true,
			New: funcs.Defaults(listFunc{}), Order: "versions_as_list removed purge_desired", Unsupported: unsupported, NoEffect: noEffect},
		reading("latest_version", "Returns the version that an install would bring, or '' if that is installed.",
			funcs.Defaults(latestVersionFunc{listsQuery: fresh}), "* refresh show_installed"+repositories, "pkg.available_version"),
		reading("upgrade_available", "Tells whether an install would bring a newer version.",
			funcs.Defaults(upgradeAvailableFunc{listsQuery: fresh}), "name * refresh"+repositories),
		reading("list_upgrades", "Returns the version of each package that an upgrade would bring.",
			funcs.Defaults(listUpgradesFunc{listsQuery: fresh, Full: true}), "refresh dist_upgrade *"+repositories),
		{Name: "pkg.info_installed", Summary: "Describes installed packages.", Effect: funcs.ReadsHost, Recorded: true,
			New: funcs.Defaults(infoFunc{FailHard: true}), LikeState: true,
			Unsupported: []string{"attr", "all_versions=False", "errors", "root"}},

		changing("refresh_db", "Fetches the lists of packages.", funcs.Defaults(refreshFunc{FailHard: true}),
			"cache_valid_time failhard * fromrepo enablerepo disablerepo disableexcludes setopt provider", "check_update=True", "branch"),
		changing("install", "Installs packages, or upgrades them, and returns the changes.",
			funcs.Defaults(installFunc{LockTimeout: defaultLockTimeout, UpdateHolds: true}),
			"name refresh fromrepo skip_verify debconf pkgs sources reinstall downloadonly ignore_epoch * version only_upgrade update_holds "+
				"install_recommends force_conf_new cache_valid_time enablerepo disablerepo disableexcludes setopt provider lock_timeout force_yes env",
			"debconf", "downloadonly=False", "download_only=False", "saltenv=base", "normalize=True",
			"diff_attr", "branch", "split_arch=True"),
		changing("upgrade", "Upgrades all packages, and returns the changes.",
			funcs.Defaults(upgradeFunc{Refresh: true, LockTimeout: defaultLockTimeout}),
			"refresh dist_upgrade * skip_verify force_yes force_conf_new lock_timeout"+repositories,
			"name", "pkgs", "downloadonly=False", "download_only=False", "allow_downgrades=False", "normalize=True",
			"minimal=False", "obsoletes=True", "diff_attr", "branch"),
		changing("remove", "Removes packages, keeps their configuration, and returns the changes.", funcs.Defaults(removeFunc{}), "name pkgs * provider env"),
		changing("purge", "Removes packages and their configuration, and returns the changes.", funcs.Defaults(removeFunc{purge: true}),
			"name pkgs * provider env"),
		changing("hold", "Keeps packages from being upgraded or removed.", funcs.Defaults(holdFunc{hold: true}), "", "sources"),
		changing("unhold", "Releases packages that are held.", funcs.Defaults(holdFunc{}), "", "sources"),
	}
}
