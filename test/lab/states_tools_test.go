//go:build lab

package lab_test

import "testing"

// TestToolStates covers the states that drive a system's programs, on a node of their own.
func TestToolStates(t *testing.T) {
	s := bootSubject(t)
	for _, r := range toolRows {
		t.Run(r.name, func(t *testing.T) { s.meets(t, r) })
	}
}

const labKey = "AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"

var toolRows = []row{
	{
		name:    "tools that an earlier package brings",
		sls:     "tools: {pkg.installed: [pkgs: [cron, git, tzdata]]}\n/bin/true: {cron.present: [minute: 5]}\nuser.name: {git.config_set: [value: Root, global: true]}",
		planned: "changed unknown unknown", want: "changed changed changed",
		probe: `crontab -l | tail -1; git config --global user.name`, prints: "5 * * * * /bin/true Root",
	},
	{
		name: "a new user's crontab, key and git settings",
		sls: `dee: {user.present: []}
backup: {cron.present: [user: dee, hour: 3, minute: 0, identifier: b]}
boot: {cron.present: [user: dee, special: '@reboot']}
again: {cron.present: [name: backup, user: dee, hour: 3, minute: 0, identifier: b]}
MAILTO: {cron.env_present: [user: dee]}
` + labKey + `: {ssh_auth.present: [user: dee, enc: ed25519]}
user.email: {git.config_set: [user: dee, global: true, value: dee@example.org]}`,
		want:   "changed changed changed ok changed changed changed",
		probe:  `crontab -u dee -l | grep -v '^#'; stat -c %U:%a ~dee/.ssh{,/authorized_keys} ~dee/.gitconfig`,
		prints: `MAILTO="" 0 3 * * * backup @reboot boot dee:700 dee:600 dee:644`,
	},
	{
		name:  "a user's link to root's keys",
		setup: `useradd -m eve; mkdir -p /root/.ssh; runuser -u eve -- ln -s /root/.ssh ~eve/.ssh`,
		sls:   labKey + ": {ssh_auth.present: [user: eve, enc: ed25519]}", want: "failed", says: "refusing to follow",
		probe: `ls /root/.ssh`, prints: "",
	},
	{
		name:  "a checkout that belongs to a user",
		setup: `useradd -m fay; runuser -u fay -- sh -c 'cd; git init -q up; cd up; echo v1 >f; git add f; git -c user.name=f -c user.email=f@x commit -qm one'`,
		sls:   "/home/fay/up: {git.latest: [target: /home/fay/app, user: fay]}", want: "changed",
		probe: `cat ~fay/app/f; stat -c %U ~fay/app/f`, prints: "v1 fay",
	},
	{
		name: "alternatives",
		sls: `a: {alternatives.install: [name: t-tool, link: /usr/local/bin/t-tool, path: /bin/true, priority: 10]}
b: {alternatives.install: [name: t-tool, link: /usr/local/bin/t-tool, path: /bin/false, priority: 20]}
c: {alternatives.set: [name: t-tool, path: /bin/true]}`,
		want: "changed changed changed", probe: `readlink /etc/alternatives/t-tool`, prints: "/bin/true",
	},
	{
		name: "time zone, hosts and locale",
		sls:  "Asia/Tokyo: {timezone.system: []}\nt-db: {host.present: [ip: 192.0.2.7]}\nC.UTF-8: {locale.present: []}\nlang: {locale.system: [name: POSIX]}",
		want: "changed changed ok changed", probe: `date +%Z; getent hosts t-db; grep ^LANG= /etc/default/locale`, prints: "JST 192.0.2.7 t-db LANG=POSIX",
	},
	{
		name: "debconf",
		sls: `t-app: {debconf.set: [data: {t-app/on: {type: boolean, value: false}, t-app/pass: {type: password, value: 'a b#c'}, t-app/none: {type: string, value: ''}}]}
again: {debconf.set: [name: t-app, data: {t-app/on: {type: boolean, value: 'false'}}]}`,
		want: "changed ok", says: "(password hidden)",
		probe: `printf 'get t-app/on\nget t-app/pass\n' | debconf-communicate`, prints: "0 false 0 a b#c",
	},
	{
		name: "mounts",
		sls: `/mnt/t a: {mount.mounted: [device: tmpfs, fstype: tmpfs, mkmnt: true, opts: 'size=1m,mode=0750,noexec,nofail']}
again: {mount.mounted: [name: /mnt/t a/, device: tmpfs, fstype: tmpfs, opts: [noexec, nofail, size=1m, mode=0750]]}
/mnt/t-bound: {mount.mounted: [device: /usr/share, fstype: none, mkmnt: true, opts: 'bind,ro']}`,
		want:  "changed ok changed",
		probe: `stat -c %a '/mnt/t a'; findmnt -sno TARGET -t tmpfs; findmnt -no VFS-OPTIONS /mnt/t-bound | cut -d, -f1`, prints: "750 /mnt/t a ro",
	},
	{
		name: "changed and dropped options remount", setup: `touch '/mnt/t a/kept'`,
		sls: "/mnt/t a: {mount.mounted: [device: tmpfs, fstype: tmpfs, opts: size=2m]}", want: "changed", says: "size, without noexec",
		probe: `ls '/mnt/t a'; findmnt -no SIZE '/mnt/t a'; findmnt '/mnt/t a' | grep -c noexec || true`, prints: "kept 2M 0",
	},
	{
		name: "what cannot be mounted stays out of fstab",
		sls:  "/mnt/t-bad: {mount.mounted: [device: x, fstype: nope, mkmnt: true]}", planned: "changed", want: "failed", says: "mount exited with code 32",
		probe: `grep -c t-bad /etc/fstab || true`, prints: "0",
	},
	{
		name: "unmounting",
		sls:  "/mnt/t a: {mount.unmounted: [persist: true]}\n/mnt/t-bound: {mount.unmounted: [device: /usr/share, persist: true]}", want: "changed changed",
		probe: `cat /proc/mounts /etc/fstab | grep -c /mnt/t || true`, prints: "0",
	},
	{
		name: "a new line of fstab is mounted", setup: `mkdir /mnt/t-line`,
		sls: "tmpfs: {mount.fstab_present: [fs_file: /mnt/t-line, fs_vfstype: tmpfs]}", want: "changed",
		probe: `findmnt -no FSTYPE /mnt/t-line; findmnt -sno FSTYPE /mnt/t-line`, prints: "tmpfs tmpfs",
	},
}
