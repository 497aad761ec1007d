//go:build lab

package lab_test

var pkgRows = []row{
	{
		name:  "with no lists, a dependency is a change at the state that names it",
		setup: `publish bare-lib 1; publish bare 1 'Depends: bare-lib'`,
		sls:   "bare: pkg.installed\nbare-lib: pkg.installed",
		want:  "changed changed", roughChanges: true, says: "bare:map[new:1 old:]",
		probe: `version bare; version bare-lib`, prints: "ii 1ii 1",
	},
	{
		name:  "with lists, dependencies are foreseen",
		setup: `publish app-lib 1; publish app-extra 1; publish app 1 'Depends: app-lib' 'Recommends: app-extra'; apt-get -qq update`,
		sls:   "app: {pkg.installed: [install_recommends: false]}\napp-lib: pkg.installed",
		want:  "changed ok", says: "app-lib:map[new:1 old:]",
		probe: `version app-lib; version app-extra`, prints: "ii 1un",
	},
	{
		name: "a real package", sls: "cron: pkg.installed", want: "changed",
		probe: `systemctl is-active cron`, prints: "active",
	},
	{
		name:  "versions by wildcard, range and epoch",
		setup: `for v in 1.9.1 1.9.10 2.0; do publish wild $v; publish range $v; publish epoch 3:$v; done; install epoch`,
		sls:   `x: {pkg.installed: [pkgs: [wild: 1.9.*, range: '>=1.9,<1.9.10', epoch: 1.9.1]]}`,
		want:  "changed", says: "epoch:map[new:3:1.9.1 old:3:2.0]",
		probe: `version wild; version range; version epoch`, prints: "ii 1.9.10ii 1.9.1ii 3:1.9.1",
	},
	{
		name:  "latest keeps an edited configuration file",
		setup: `publish aged 1; install aged; echo mine >/etc/aged.conf; publish aged 2; apt-get -qq update`,
		sls:   "aged: pkg.latest", want: "changed", says: "new:2 old:1",
		probe: `cat /etc/aged.conf; version aged`, prints: "mine ii 2",
	},
	{
		name:  "a virtual name is met by its provider, and a real one is not",
		setup: `publish real 1; publish stand-in 1 'Provides: virtual, real'; apt-get -qq update`,
		sls:   "virtual: pkg.installed\nreal: pkg.installed", want: "changed changed",
		probe: `version stand-in; version real`, prints: "ii 1ii 1",
	},
	{
		name:  "latest upgrades the package that provides a name",
		setup: `publish donor 1 'Provides: given'; install donor; publish donor 2 'Provides: given'; apt-get -qq update`,
		sls:   "given: pkg.latest", want: "changed", says: "donor:map[new:2 old:1]",
		probe: `version donor`, prints: "ii 2",
	},
	{
		name:  "an install that always refreshes",
		setup: `publish twice 1; apt-get -qq update`,
		sls:   "twice: {pkg.installed: [refresh: true]}", want: "changed", probe: `version twice`, prints: "ii 1",
	},
	{
		name:    "a reinstall is not taken for a failure",
		sls:     "twice: {pkg.installed: [reinstall: true]}\nnope: pkg.installed",
		planned: "changed unknown", want: "changed failed", // the failure rules out a second apply, which would change again
		probe: `version twice`, prints: "ii 1",
	},
	{
		name:  "a package file with a dependency",
		setup: `publish loose-lib 1; REPO=/opt/loose publish loose 4 'Depends: loose-lib'`,
		sls:   "x: {pkg.installed: [sources: [loose: /opt/loose/loose_4.deb]]}", want: "changed", roughChanges: true,
		probe: `version loose; version loose-lib`, prints: "ii 4ii 1",
	},
	{
		name: "a repository added in the same run, and fromrepo",
		setup: `publish ported 1; REPO=/opt/ports publish ported 2; cd /opt/ports
			printf 'Suite: ports\nNotAutomatic: yes\nDate: Sat, 01 Jan 2022 00:00:00 UTC\nSHA256:\n %s %s Packages\n' $(sha256sum <Packages | cut -c-64) $(stat -c %s Packages) >Release
			publish early 1; apt-get -qq update`,
		sls: `early: pkg.installed
/etc/apt/sources.list.d/ports.list: {file.managed: [contents: 'deb [trusted=yes] file:/opt/ports ./']}
ported: {pkg.installed: [fromrepo: ports]}`,
		want: "changed changed changed", roughChanges: true,
		probe: `version ported`, prints: "ii 2",
	},
	{
		name:  "holds",
		setup: `for p in frozen thawed moved kept; do publish $p 1; done; install thawed moved kept; apt-mark hold thawed moved; publish moved 2; apt-get -qq update`,
		sls: `frozen: {pkg.installed: [hold: true]}
thawed: {pkg.installed: [hold: false]}
moved: {pkg.installed: [version: '2', update_holds: true]}
kept: pkg.held`,
		want:  "changed changed changed changed",
		probe: `apt-mark showhold; version moved`, prints: "frozen kept moved hi 2",
	},
	{
		name:  "a held package is not upgraded",
		setup: `publish stuck 1; install stuck; apt-mark hold stuck; publish stuck 2; apt-get -qq update`,
		sls:   "stuck: pkg.latest", want: "failed", says: "stuck is held",
		probe: `version stuck`, prints: "hi 1",
	},
	{
		name:  "removed and purged",
		setup: `publish gone 1; publish gone-user 1 'Depends: gone'; publish wiped 1; publish left 1; install gone-user wiped left; dpkg -r left`,
		sls:   "gone: pkg.removed\ngone-user: pkg.removed\nx: {pkg.purged: [pkgs: [wipe*, left, never-heard-of]]}",
		want:  "changed ok changed",
		probe: `version gone-user; version wiped; version left; cat /etc/gone.conf`, prints: "rc 1none none 1",
	},
	{
		name:  "fresh lists tell that a package or a version does not exist",
		setup: `apt-get -qq update`,
		sls:   "nope: pkg.installed\nseed: {pkg.installed: [version: '9']}\nregex: {pkg.installed: [name: s.ed]}\nbash-: pkg.installed",
		want:  "failed failed failed failed", says: "no repository offers seed 9; the versions are 1",
		probe: `version seed`, prints: "none",
	},
	{
		name:  "available judges the installed version, a pinned one, and else the candidate of fresh lists",
		setup: `publish dated 1:1; install dated; publish dated 1:3; publish rising 1; apt-get -qq update; publish rising 3`,
		sls: `dated: {pkg.available: [minimum: '2']}
rising: {pkg.available: [minimum: '2']}
pinned: {pkg.available: [pkgs: [rising: '1'], minimum: '2']}
renewed: {pkg.available: [pkgs: [dated: '1:3'], minimum: '2']}
nowhere: {pkg.available: [minimum: '2']}`,
		want: "failed ok failed ok failed", says: "rising 1 would be installed, and is older than 2",
		probe: `version rising; apt-cache madison rising | wc -l`, prints: "none 1",
	},
	{
		name:  "stale lists cannot tell",
		setup: `apt-get -qq update; touch -d '2 days ago' /var/lib/apt/lists/partial; touch -d '3 days ago' /etc/apt/sources.list{,.d,.d/*}; publish late 1`,
		sls:   "late: pkg.installed\nnope: pkg.installed", planned: "changed changed", want: "changed failed",
		probe: `version late`, prints: "ii 1",
	},
	{
		name: "an interrupted dpkg is finished first",
		setup: `POSTINST='rm /run/interrupt && kill -9 $PPID || true' publish cut 1; publish after-cut 1; touch /run/interrupt
			install cut || ls /var/lib/dpkg/updates/0000`,
		sls: "after-cut: pkg.installed", want: "changed", roughChanges: true, says: "interrupted dpkg",
		probe: `version cut; version after-cut`, prints: "ii 1ii 1",
	},
	{
		name:  "a failing script is shown, and the package can still be purged",
		setup: `POSTINST='echo no licence; exit 1' publish faulty 1; apt-get -qq update`,
		sls:   "a: {pkg.installed: [name: faulty]}\nb: {pkg.purged: [name: faulty]}", planned: "changed changed", want: "failed changed", says: "no licence",
		probe: `version faulty`, prints: "none",
	},
}
