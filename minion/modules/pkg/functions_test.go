package pkg_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestFunctionsGiveInstalledVersions(t *testing.T) {
	n := statetest.Staged(t, "")
	n.Job.Grains.Set("os_family", "Debian")
	n.Seed(map[string]string{
		"var/lib/dpkg/status": "0644 Package: cron\nStatus: install ok installed\nVersion: 3.0\n\n" +
			"Package: crony\nStatus: deinstall ok config-files\nVersion: 1\n",
	})
	n.Answers(map[string]string{
		"pkg.version('cron')": "3.0", "pkg.version('crony')": "", "pkg.version('cr*')": "{'cron': '3.0'}",
		"pkg.version('cron', 'x')": "{'cron': '3.0', 'x': ''}", "pkg.list_pkgs()": "{'cron': '3.0'}",
		"pkg.list_pkgs(True)": "{'cron': ['3.0']}", "pkg.remove('cron')": "error: pkg.remove is not supported",
	})
}

const dpkgDatabase = "0644 Package: cron\nStatus: install ok installed\nSection: admin\nArchitecture: all\nSource: vixie (3)\nVersion: 3.0-1\n" +
	"Description: short\n long\n\nPackage: crony\nStatus: deinstall ok config-files\nVersion: 1\n"

func TestInfoInstalled(t *testing.T) {
	n := statetest.Staged(t, "")
	n.Job.Grains.Set("os_family", "Debian")
	n.Seed(map[string]string{"var/lib/dpkg/status": dpkgDatabase, "usr/share/doc/cron/copyright": "0644 License: MIT\nLicense: ISC\nLicense: MIT\n"})
	n.Answers(map[string]string{
		"pkg.info_installed('cr*')": `{'cron': {'name': 'cron', 'version': '3.0-1', 'architecture': 'all', 'source': 'vixie', ` +
			`'group': 'admin', 'license': 'ISC, MIT', 'description': 'short\n long\n'}}`,
		"pkg.info_installed('crony')":                 "error: no installed package matches",
		"pkg.info_installed('crony', failhard=False)": "{}",
		"pkg.list_upgrades(refresh=False)":            "error: has no package lists",
		"pkg.latest_version('--help')":                "error: is not the name of a package",
		"pkg.latest_version('cron', enablerepo='x')":  "error: are for dnf",
	})
}
