package systemd

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/minion/host"
)

const (
	vendor    = "/usr/lib/systemd/system/"
	config    = ConfigDir + "/"
	wants     = config + "multi-user.target.wants/"
	daemon    = "[Service]\nExecStart=x\n[Install]\nWantedBy=multi-user.target\n"
	noInstall = "[Service]\nExecStart=x\n"
)

// staged returns a host with the given files. A text that starts with an arrow is a link.
func staged(t *testing.T, files map[string]string) host.View {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		err := os.MkdirAll(filepath.Dir(root+name), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); isLink && err == nil {
			err = os.Symlink(target, root+name)
		} else if err == nil {
			err = os.WriteFile(root+name, []byte(text), 0o755)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	machine, err := host.New(root, nil)
	if err != nil {
		t.Fatal(err)
	}
	return machine.View()
}

func TestUnitNames(t *testing.T) {
	for name, want := range map[string]string{
		"nginx": "nginx.service", " php8.2-fpm ": "php8.2-fpm.service", "a.timer": "a.timer", "getty@tty1": "getty@tty1.service",
		`mnt-a\x2db.mount`: `mnt-a\x2db.mount`, "--all": "", "a b": "", "../a": "", "a*": "", "": "", strings.Repeat("a", 250): "",
	} {
		if got, err := UnitName(name); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", name, got, err)
		}
	}
}

func TestUnitsAreReadAsSystemdReadsThem(t *testing.T) {
	view := staged(t, map[string]string{
		vendor + "off.service": daemon,
		vendor + "on.service":  daemon, wants + "on.service": "-> " + vendor + "on.service",
		config + "alias.service": "-> " + vendor + "on.service",
		vendor + "brief.service": daemon, RuntimeDir + "/a.target.wants/brief.service": "-> " + vendor + "brief.service",
		vendor + "static.service":  noInstall,
		vendor + "dropped.service": noInstall, config + "dropped.service.d/a.conf": "\ufeff[Install]\r\n WantedBy = \\\r\n a.target\r\n",
		vendor + "re-set.service": daemon, config + "re-.service.d/a.conf": "[Install]\nWantedBy=\n#WantedBy=a.target\n",
		vendor + "each@.service": daemon, wants + "each@one.service": "-> " + vendor + "each@.service",
		vendor + "hidden.service": daemon, config + "hidden.service": "-> /dev/null",
		vendor + "ours.service": noInstall, config + "ours.service": daemon,
		vendor + "ping.service": daemon, config + "ping.service": "-> " + vendor + "pong.service",
		vendor + "pong.service": daemon, config + "pong.service": "-> " + vendor + "ping.service",
		"/run/systemd/generator/mnt.mount": daemon,
		"/etc/init.d/old":                  "#!/bin/sh", "/etc/rc2.d/S01old": "-> ../init.d/old",
	})
	for name, want := range map[string]string{
		"off.service":      "off.service " + vendor + "off.service [] disabled",
		"alias.service":    "on.service " + vendor + "on.service [] enabled",
		"brief.service":    "brief.service " + vendor + "brief.service [] runtime",
		"static.service":   "static.service " + vendor + "static.service [] static",
		"dropped.service":  "dropped.service " + vendor + "dropped.service [] disabled",
		"re-set.service":   "re-set.service " + vendor + "re-set.service [] static",
		"each@one.service": "each@one.service " + vendor + "each@.service [] enabled",
		"each@two.service": "each@two.service " + vendor + "each@.service [] disabled",
		"hidden.service":   "hidden.service " + vendor + "hidden.service [" + config + "hidden.service] disabled",
		"ours.service":     "ours.service " + config + "ours.service [] disabled",
		"ping.service":     "pong.service " + vendor + "ping.service [] disabled",
		"mnt.mount":        "mnt.mount /run/systemd/generator/mnt.mount [] static",
		"old.service":      "old.service /etc/init.d/old [] enabled",
		"none.service":     "none.service  [] static",
	} {
		unit, err := ReadUnit(view, name)
		if err != nil {
			t.Fatal(err)
		}
		enablement, err := unit.Enablement(view)
		word := map[Enablement]string{Disabled: "disabled", Enabled: "enabled", EnabledUntilReboot: "runtime", Static: "static"}[enablement]
		if got := fmt.Sprint(unit.Name, " ", unit.File, " ", unit.Masks, " ", word); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestFilesThatSystemdHasNotLoadedCallForAReload(t *testing.T) {
	view := staged(t, map[string]string{"/lib": "-> usr/lib", vendor + "a.service": daemon, config + "a.service.d/b.conf": "#"})
	unit, err := ReadUnit(view, "a.service")
	if err != nil {
		t.Fatal(err)
	}
	dropIns := []string{config + "a.service.d/b.conf"}
	for _, c := range []struct {
		loaded Status
		want   bool
	}{
		{Status{fragment: "/lib/systemd/system/a.service", dropIns: dropIns}, false},
		{Status{fragment: vendor + "a.service"}, true},
		{Status{fragment: "/run/systemd/generator.late/a.service", dropIns: dropIns}, true},
	} {
		if got := unit.differsFrom(view, c.loaded); got != c.want {
			t.Errorf("%+v: got %v", c.loaded, got)
		}
	}
}
