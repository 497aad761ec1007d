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
