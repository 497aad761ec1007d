package pip

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the pip and virtualenv execution functions.
func Functions() []funcs.Definition {
	define := func(name, summary string, create func() any, order string) funcs.Definition {
		return funcs.Definition{Name: name, Summary: summary, Effect: funcs.ReadsHost, LikeState: true, New: create, Order: order}
	}
	freeze := define("pip.freeze", "Returns the installed Python packages as requirements.", funcs.Defaults(freezeFunc{}), "bin_env user cwd use_vt env_vars")
	freeze.NoEffect = map[string]string{"use_vt": noTerminal}
	return []funcs.Definition{
		define("pip.list", "Returns the version of each installed Python package.", funcs.Defaults(listFunc{}), "prefix bin_env user cwd env_vars"),
		define("pip.is_installed", "Tells whether a Python package is installed.", funcs.Defaults(isInstalledFunc{}), "pkgname bin_env user cwd"),
		define("pip.version", "Returns the version of pip.", funcs.Defaults(versionFunc{}), "bin_env cwd user"),
		freeze,
		define("pip.list_upgrades", "Returns the newest version of each Python package that has a newer one.", funcs.Defaults(listUpgradesFunc{}), "bin_env user cwd"),
		define("pip.upgrade_available", "Tells whether a Python package has a newer version.", funcs.Defaults(upgradeAvailableFunc{}), "pkg bin_env user cwd"),
		define("virtualenv.get_site_packages", "Returns the folder of a virtual environment's packages.", funcs.Defaults(sitePackagesFunc{}), "venv"),
	}
}
