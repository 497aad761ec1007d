//go:build lab

package lab_test

// daemonFile is the contents argument for a service that stays up.
const daemonFile = `contents: "[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target"`

// initScript defines script NAME, which writes an init script and its links.
const initScript = `script() {
	printf '#!/bin/sh\n### BEGIN INIT INFO\n# Provides: %s\n# Default-Start: 2 3 4 5\n# Default-Stop: 0 1 6\n### END INIT INFO\n' $1 >/etc/init.d/$1
	chmod +x /etc/init.d/$1; update-rc.d $1 defaults
}
`

var serviceRows = []row{
	{
		name: "a unit file from the same run, and later states on that unit",
		sls: `/etc/systemd/system/t-new.service: {file.managed: [` + daemonFile + `]}
t-new: {service.running: [enable: true, watch: [file: /etc/systemd/system/t-new.service]]}
again: {service.running: [name: t-new.service]}
boot: {service.enabled: [name: t-new]}`,
		want:  "changed changed ok ok",
		probe: `systemctl is-active t-new; systemctl is-enabled t-new; journalctl -u t-new | grep -c Started`, prints: "active enabled 1",
	},
	{
		name:  "enabling does not stand in for the restart",
		setup: `daemon t-half; systemctl start t-half`,
		sls:   "/etc/t-half: {file.managed: [contents: x]}\nt-half: {service.running: [enable: true, init_delay: 0, watch: [file: /etc/t-half]]}",
		want:  "changed changed", says: "Enable t-half. Restart t-half",
		probe: `journalctl -u t-half | grep -c Started`, prints: "2",
	},
	{
		name:  "reload, and force for a unit that cannot",
		setup: `daemon t-hup 'ExecReload=touch /run/t-hup'; daemon t-rigid; systemctl start t-hup t-rigid`,
		sls: `/etc/t-hup: {file.managed: [contents: x]}
t-hup: {service.running: [reload: true, init_delay: 0, watch: [file: /etc/t-hup]]}
t-rigid: {service.running: [reload: true, force: true, init_delay: 0, watch: [file: /etc/t-hup]]}`,
		want:  "changed changed changed",
		probe: `ls /run/t-hup; for u in t-hup t-rigid; do journalctl -u $u | grep -c Started; done`, prints: "/run/t-hup 1 2",
	},
	{
		name:  "dead and disabled",
		setup: `daemon t-stop; daemon t-off; systemctl enable --now t-stop t-off`,
		sls:   "t-stop: {service.dead: [enable: false]}\nt-off: service.disabled\nt-nothing: {service.dead: [enable: None]}",
		want:  "changed changed ok",
		probe: `for u in t-stop t-off; do show $u ActiveState; systemctl is-enabled $u || true; done`, prints: "inactive disabled active disabled",
	},
	{
		name:  "masks",
		setup: `for u in t-hide t-show t-both; do daemon $u; mv /etc/systemd/system/$u.service /usr/lib/systemd/system; done; systemctl mask t-show t-both`,
		sls: `t-hide: service.masked
t-show: service.unmasked
start: {service.running: [name: t-show, init_delay: 0]}
t-both: {service.running: [unmask: true, enable: true, init_delay: 0]}`,
		want:  "changed changed changed changed",
		probe: `show t-hide LoadState; systemctl is-active t-show t-both; systemctl is-enabled t-both`, prints: "masked active active enabled",
	},
	{
		name: "a mask whose reload was cut off",
		setup: `daemon t-late; mv /etc/systemd/system/t-late.service /usr/lib/systemd/system; systemctl daemon-reload; systemctl start t-late
			ln -s /dev/null /etc/systemd/system/t-late.service
			printf '%s\n' '{"version":1}' '{"owe":{"reactor":{"module":"service","id":"t-late","name":"t-late"},"cause":"t-late"}}' >/var/lib/kminion/journal`,
		sls: "t-late: service.masked", want: "changed", says: "Reload systemd",
		probe: `show t-late LoadState`, prints: "masked",
	},
	{
		name: "aliases, instances, static, indirect and oneshot units",
		setup: `unit t-named 'ExecStart=sleep infinity' '[Install]' Alias=t-alias.service WantedBy=multi-user.target; ln -s t-named.service /etc/systemd/system/t-alias.service
			daemon t-each@; unit t-static Type=oneshot RemainAfterExit=yes ExecStart=true; unit t-indirect ExecStart=true '[Install]' Also=t-named.service`,
		sls: `t-alias: {service.running: [enable: true, init_delay: 0]}
t-named: {service.running: [enable: true]}
t-each@one: {service.running: [enable: true, init_delay: 0]}
t-static: {service.running: [enable: true]}
t-indirect: service.enabled`,
		want:   "changed ok changed changed ok",
		probe:  `systemctl is-active t-named t-each@one t-static; ls /etc/systemd/system/multi-user.target.wants | grep -e t-named -e t-each`,
		prints: "active active active t-each@one.service t-named.service",
	},
	{
		name: "an init script",
		setup: `printf '#!/bin/sh\n### BEGIN INIT INFO\n# Provides: t-old\n# Default-Start: 2 3 4 5\n# Default-Stop: 0 1 6\n### END INIT INFO\necho $1 >/run/t-old\n' >/etc/init.d/t-old
			chmod +x /etc/init.d/t-old`,
		sls: "t-old: {service.running: [enable: true, init_delay: 0]}", want: "changed",
		probe: `cat /run/t-old; ls /etc/rc3.d | grep t-old`, prints: "start S01t-old",
	},
	{
		name: "a unit that has an init script too",
		setup: initScript + `for u in t-twin t-twin-half t-twin-off; do daemon $u; script $u; done
			systemctl enable --now t-twin; systemctl disable t-twin-off; rm -f /etc/systemd/system/*.wants/t-twin-half.service`,
		sls:   "t-twin: {service.dead: [enable: false]}\nt-twin-half: service.disabled\nt-twin-off: service.enabled\nagain: {service.disabled: [name: t-twin]}",
		want:  "changed changed changed ok",
		probe: `ls /etc/rc3.d | grep t-twin; systemctl is-enabled t-twin t-twin-half t-twin-off`, prints: "K01t-twin K01t-twin-half S01t-twin-off disabled disabled enabled",
	},
	{
		name: "a unit with only Also=",
		setup: `for u in t-called t-uncalled; do
				unit $u 'ExecStart=sleep infinity' '[Install]' 'Also=%p.socket t-nowhere.socket'
				printf '[Socket]\nListenStream=/run/%s\n[Install]\nWantedBy=sockets.target\n' $u >/etc/systemd/system/$u.socket
			done; systemctl enable t-called.socket`,
		sls:   "t-called: {service.dead: [enable: false]}\nt-uncalled: service.enabled\nt-called.socket: service.disabled\nt-uncalled.socket: service.enabled",
		want:  "changed changed ok ok",
		probe: `systemctl is-enabled t-called.socket t-uncalled.socket`, prints: "disabled enabled",
	},
	{
		name: "a unit that is a link stays when it is disabled",
		setup: `for u in t-linked t-linked-up; do daemon $u; mv /etc/systemd/system/$u.service /opt; systemctl enable /opt/$u.service; done
			systemctl start t-linked`,
		sls:   "t-linked: {service.dead: [enable: false]}\nt-linked-up: {service.running: [enable: false, init_delay: 0]}",
		want:  "changed changed",
		probe: `for u in t-linked t-linked-up; do show $u ActiveState; systemctl is-enabled $u || true; done`, prints: "inactive linked active linked",
	},
	{
		name:  "a unit that another one pulls in",
		setup: `daemon t-needed; daemon t-needy '[Unit]' Requires=t-needed.service`,
		sls:   "t-needy: {service.running: [init_delay: 0]}\nt-needed: service.running", want: "changed changed",
		probe: `journalctl -u t-needed | grep -c Started`, prints: "1",
	},
	{
		name:  "a service that goes with its package",
		setup: `publish t-leaving-daemon 1; install t-leaving-daemon`,
		sls:   "t-leaving-daemon: {pkg.purged: [], service.dead: [enable: false]}", want: "changed changed",
		probe: `show t-leaving-daemon ActiveState`, prints: "inactive",
	},
	{
		name: "a missing, masked or misnamed unit", setup: `systemctl mask t-masked`,
		sls:  "t-missing: service.running\nt-masked: service.enabled\n--all: service.dead\nt-*: service.dead",
		want: "failed failed failed failed", says: "the unit t-missing.service does not exist",
		probe: `systemctl is-active t-new`, prints: "active",
	},
	{
		name:  "a unit that dies after starting",
		setup: `unit t-brief 'ExecStart=sh -c "sleep 0.3; echo port is taken; exit 1"'`,
		sls:   "t-brief: service.running", planned: "changed", want: "failed", says: "port is taken",
		probe: `show t-brief ActiveState`, prints: "failed",
	},
	{
		name:  "an unmet condition, and a failing oneshot",
		setup: `daemon t-unmet '[Unit]' ConditionPathExists=/nowhere; unit t-task Type=oneshot ExecStart=false`,
		sls:   "t-unmet: service.running\nt-task: service.running", planned: "changed changed", want: "failed failed", says: "/nowhere",
		probe: `show t-unmet ActiveState`, prints: "inactive",
	},
}
