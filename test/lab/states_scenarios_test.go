//go:build lab

package lab_test

import (
	"fmt"
	"testing"

	"kmaster/test/must"
)

func (s subject) serviceBeforePackage(t *testing.T) {
	s.meets(t, row{
		setup: `publish t-first-daemon 1; publish t-second-daemon 1; apt-get -qq update`,
		sls: `packages: {pkg.installed: [pkgs: [t-first-daemon, t-second-daemon]]}
/etc/t-first: {file.managed: [contents: x]}
t-first-daemon: {service.running: [enable: true, init_delay: 0, watch: [file: /etc/t-first]]}
boot: {service.enabled: [name: t-second-daemon]}
t-second-daemon: service.running
again: {service.running: [name: t-second-daemon, enable: true]}`,
		want: "changed changed changed changed changed ok",
		// The package started the first one before its file was written, so that one needs a restart.
		probe: `for u in first second; do journalctl -u t-$u-daemon | grep -c Started; done`, prints: "2 1",
	})
}

func (s subject) twoWatchHops(t *testing.T) {
	s.meets(t, row{
		setup: `daemon t-a; daemon t-b; systemctl start t-a t-b`,
		sls: `hop: {file.managed: [name: /etc/t-hop, contents: x]}
t-a: {service.running: [init_delay: 0, watch: [file: hop]]}
t-b: {service.running: [init_delay: 0, watch: [service: t-a]]}`,
		want: "changed changed changed", says: "Restart t-b (after a change of t-a)",
		probe: `for u in t-a t-b; do journalctl -u $u | grep -c Started; done`, prints: "2 2",
	})
}

func (s subject) pendingAfterKill(t *testing.T) {
	s.sh(t, `echo old >/etc/t-pending; daemon t-pending 'ExecStartPre=cp /etc/t-pending /run/t-pending'; systemctl start t-pending; touch /run/kill-once`)
	s.write(t, `conf: {file.managed: [name: /etc/t-pending, contents: new]}
crash: {cmd.run: [name: 'rm /run/kill-once; kill -9 $(cat /run/kminion.pid)', onlyif: test -e /run/kill-once]}
t-pending: {service.running: [init_delay: 0, watch: [file: conf]]}`)
	s.prints(t, `sh -c 'echo $$ >/run/kminion.pid; exec `+applyCommand+`' || echo $?; cat /etc/t-pending /run/t-pending`, "137 new old")
	s.dryRun(t, "ok ok changed").says(t, "Restart t-pending")
	s.apply(t, "ok ok changed")
	s.prints(t, `cat /run/t-pending`, "new")
	s.apply(t, "ok ok ok")
}

func (s subject) pendingAfterFailure(t *testing.T) {
	// A failed reload leaves the old process up, so only the pending reaction can tell the next run that something is left to do.
	s.sh(t, `touch /run/fit; daemon t-picky 'ExecReload=ls /run/fit'
		unit t-loop 'ExecStart=sh -c "sleep 0.2; ls /run/fit && exec sleep infinity"' Restart=always RestartSec=10ms '[Unit]' StartLimitIntervalSec=0
		systemctl start t-picky t-loop; sleep 0.3; rm /run/fit`)
	s.write(t, `conf: {file.managed: [name: /etc/t-picky, contents: new]}
t-picky: {service.running: [reload: true, init_delay: 0, watch: [file: conf]]}
t-loop: {service.running: [watch: [file: conf]]}`)
	s.apply(t, "changed failed failed").says(t, "cannot reload t-picky", "cannot restart t-loop", "cannot access '/run/fit'")
	s.apply(t, "ok failed failed")
	s.sh(t, `touch /run/fit`)
	s.apply(t, "ok changed changed")
	s.apply(t, "ok ok ok")

	s.write(t, "t-loop: service.running")
	s.sh(t, `rm /run/fit; systemctl restart t-loop; until [ $(show t-loop NRestarts) != 0 ]; do sleep 0.1; done`)
	s.apply(t, "failed").says(t, "did not stay up")
	s.write(t, "t-loop: service.dead")
	s.apply(t, "changed")
}

func (s subject) eachDropIn(t *testing.T) {
	s.sh(t, `unit t-drop 'ExecStart=sleep infinity' 'ExecStartPre=sh -c "echo [$A$B$C] >>/run/t-drop"'
		mv /etc/systemd/system/t-drop.service /usr/lib/systemd/system; systemctl start t-drop`)
	const step = `%[1]s: {file.managed: [name: /etc/systemd/system/%[2]s, makedirs: true, %[3]s]}
after-%[1]s: {service.running: [name: t-drop, init_delay: 0, watch: [file: %[1]s]]}
`
	s.meets(t, row{
		sls: fmt.Sprintf(step, "a", "t-drop.service.d/a.conf", `contents: "[Service]\nEnvironment=A=1"`) +
			fmt.Sprintf(step, "b", "t-drop.service.d/b.conf", `contents: "[Service]\nEnvironment=B=2"`) +
			fmt.Sprintf(step, "c", "t-drop.service", `source: /usr/lib/systemd/system/t-drop.service`),
		want:  "changed changed changed changed changed changed",
		probe: `cat /run/t-drop; show t-drop FragmentPath`, prints: "[] [1] [12] [12] /etc/systemd/system/t-drop.service",
	})
}

func (s subject) aptLocks(t *testing.T) {
	for i, lock := range []string{"/var/lib/dpkg/lock-frontend", "/var/lib/apt/lists/lock"} {
		name := fmt.Sprint("patient", i)
		// The holder takes a write lock with fcntl, as apt does.
		s.Run(t, `publish "$2" 1; rm -f /run/locked; systemd-run --quiet --unit=holder --collect perl -MFcntl -e \
			'open F, ">>", $ARGV[0]; fcntl F, F_SETLKW, my $l = pack "s x62", F_WRLCK or die; open G, ">/run/locked"; sleep' "$1"`, lock, name)
		must.EventuallySucceed(t, "the lock is held", func() error {
			_, err := s.Try(`test -e /run/locked`)
			return err
		})
		s.write(t, name+": {pkg.installed: [lock_timeout: 0.1]}")
		s.apply(t, "failed").says(t, "lock_timeout", lock, "(perl)")

		s.write(t, name+": pkg.installed")
		s.sh(t, `systemd-run --quiet --on-active=3s --timer-property=AccuracySec=10ms systemctl stop holder`)
		s.apply(t, "changed").says(t, "Waited", lock)
		s.prints(t, "version "+name, "ii 1")
	}
}
