package enrol

import (
	"testing"

	"kmaster/test/must"
)

func TestHostsThatAreSetUpInAnotherWayAreRefused(t *testing.T) {
	for want, found := range map[string]facts{
		"needs Linux":             {system: "FreeBSD"},
		"does not run systemd":    {system: "Linux"},
		"is masked":               {system: "Linux", hasSystemd: true, unit: unitFile},
		"command line of its own": {system: "Linux", hasSystemd: true, unit: unitFile, command: "/opt/kminion run --data-dir /srv/k"},
		"outside kminion.service": {system: "Linux", hasSystemd: true, isRunning: true, service: "inactive"},
	} {
		must.FailWith(t, found.checkInstallable(), want)
	}
}

func TestAHostGetsTheProgramOfItsArchitecture(t *testing.T) {
	e := Enroller{Programs: Programs{byArchitecture: map[string]program{"amd64": {sha256: "1"}, "arm64": {sha256: "2"}}}}
	found := facts{system: "Linux", hasSystemd: true, machine: "aarch64"}
	must.Equal(t, "the program", must.Get(e.plan(Host{}, found)).program.sha256, "2")
	found.machine = "riscv64"
	_, err := e.plan(Host{}, found)
	must.FailWith(t, err, "no kminion for linux/riscv64")
	found.unit, found.command = "/usr/lib/systemd/system/kminion.service", "/usr/bin/kminion run --config "+settingsFile
	must.Equal(t, "the program beside a package", must.Get(e.plan(Host{}, found)).program.sha256, "")
}
