//go:build lab

package lab_test

import "testing"

// TestUpkeepStates has a node of its own, since it upgrades every package there.
func TestUpkeepStates(t *testing.T) {
	s := bootSubject(t)
	s.Install(t, "testdata/publish-rpm.sh")
	s.sh(t, `install --no-install-recommends gnupg e2fsprogs dnf rpm createrepo-c; rpm --initdb; mv /usr/local/bin/publish-rpm{.sh,}; apt-get -qqy upgrade`)
	for _, rows := range [][]row{upgradeRows, dnfUpgradeRows, specialFileRows} {
		for _, r := range rows {
			t.Run(r.name, func(t *testing.T) { s.meets(t, r) })
		}
	}
}

var upgradeRows = []row{
	{
		name: "uptodate with pkgs upgrades no others",
		setup: `for p in one two kept grows; do publish $p 1; done; install one two kept grows; apt-mark hold kept
			publish extra 1; publish one 2; publish two 2; publish kept 2; publish grows 2 'Depends: extra'; apt-get -qq update`,
		sls:  "x: {pkg.uptodate: [pkgs: [one, kept, extra]]}",
		want: "changed", says: "one:map[new:2 old:1]",
		probe: `version one; version two; version extra`, prints: "ii 2ii 1none",
	},
	{
		name: "uptodate keeps holds, and adds nothing",
		sls:  "upgrade all: pkg.uptodate", want: "changed", says: "two:map[new:2 old:1]",
		probe: `version two; version kept; version grows`, prints: "ii 2hi 1ii 1",
	},
	{
		name: "a hold is released, and dist_upgrade adds packages",
		sls:  "x: {pkg.unheld: [pkgs: [kept, never-heard-of]]}\ny: {pkg.uptodate: [dist_upgrade: true]}",
		want: "changed changed", planned: "changed unknown",
		probe: `version kept; version grows; version extra`, prints: "ii 2ii 2ii 1",
	},
	{
		name: "uptodate refreshes when asked", setup: `publish two 3`,
		sls:  "x: {pkg.uptodate: [refresh: true]}",
		want: "changed", planned: "unknown", says: "two:map[new:3 old:2]",
		probe: `version two`, prints: "ii 3",
	},
	{
		name: "a released package is the only one to upgrade", setup: `apt-mark hold kept; publish kept 3; apt-get -qq update`,
		sls:  "kept: pkg.unheld\nx: pkg.uptodate",
		want: "changed changed", planned: "changed unknown", probe: `version kept`, prints: "ii 3",
	},
	{
		name: "every hold is released", setup: `apt-mark hold one two`,
		sls: "release all: {pkg.unheld: [all: true]}", want: "changed", probe: `apt-mark showhold`,
	},
	{
		name:  "env reaches the package manager, and dnf's options are a warning",
		setup: `publish told 1; apt-get -qq update; echo 'DPkg::Pre-Invoke {"echo $WORD >/run/word"};' >/etc/apt/apt.conf.d/word`,
		sls:   "told: {pkg.installed: [env: [WORD: hello], force_yes: true, enablerepo: epel]}", want: "changed",
		warns: "have no effect with apt",
		probe: `cat /run/word; rm /etc/apt/apt.conf.d/word`, prints: "hello",
	},
	{
		name:  "downloaded fetches a package and what it needs, and installs neither",
		setup: `publish later-lib 1; publish later 2:1 'Depends: later-lib'; sed -i s/file:/copy:/ /etc/apt/sources.list.d/own.list; apt-get -qq update`,
		sls:   "later: pkg.downloaded", want: "changed", says: "later:map[new:2:1 old:]",
		probe: `ls /var/cache/apt/archives | grep -c later; version later`, prints: "2 none",
	},
}

var dnfUpgradeRows = []row{
	{
		// Debian's libcomps crashes on a file of groups, so a script answers that one question for dnf.
		name: "an environment of groups",
		setup: `for p in must usual skipped maybe other; do publish-rpm $p 1; done; cd /opt/rpms; mkdir -p /etc/yum.repos.d
			printf '%s\n' 'Environment Group: All' ' Mandatory Groups:' '   Tools' >/opt/group-All
			printf '%s\n' 'Group: Tools' ' Mandatory Packages:' '   must' '   ghost' ' Default Packages:' '   usual' '   skipped' \
				' Optional Packages:' '   maybe' '   other' >/opt/group-Tools
			printf '%s\n' '#!/bin/bash' '[[ $* = *"group info"* ]] && exec cat "/opt/group-${!#}"' 'exec /usr/bin/dnf "$@"' >/usr/local/bin/dnf
			chmod +x /usr/local/bin/dnf
			printf '[lab]\nname=Lab\nbaseurl=file:///opt/rpms\ngpgcheck=0\n' >/etc/yum.repos.d/lab.repo; dnf -q makecache`,
		sls:  "All: {pkg.group_installed: [provider: dnf, skip: [skipped], include: [maybe]]}",
		want: "changed", warns: "no repository has these packages of the group: ghost",
		probe: `rpm -qa | sort`, prints: "maybe-1-1.noarch must-1-1.noarch usual-1-1.noarch",
	},
	{
		name: "an advisory upgrades only its own packages",
		setup: `publish-rpm must 2; publish-rpm usual 2
			echo '<updates><update type="security"><id>LAB-1</id><title>x</title><pkglist><collection>
				<package name="must" epoch="0" version="2" release="1" arch="noarch"/></collection></pkglist></update></updates>' >/opt/updateinfo.xml
			modifyrepo_c /opt/updateinfo.xml /opt/rpms/repodata; dnf -q --refresh makecache`,
		sls:  "LAB-1: {pkg.patch_installed: [provider: dnf]}",
		want: "changed", probe: `rpm -q must usual`, prints: "must-2-1.noarch usual-1-1.noarch",
	},
	{
		name: "uptodate with dnf", sls: "x: {pkg.uptodate: [provider: dnf]}",
		want: "changed", says: "usual:map[new:2-1 old:1-1]", probe: `rpm -q usual`, prints: "usual-2-1.noarch",
	},
}

const signedSource = "source: /opt/s/data, gnupghome: /opt/s/keys"

var specialFileRows = []row{
	{
		name: "a device and a pipe", setup: `mkfifo -m 666 /opt/pipe`,
		sls:  "/opt/null: {file.mknod: [ntype: c, major: 1, minor: 3, user: daemon]}\n/opt/pipe: {file.mknod: [ntype: p, mode: '0640']}",
		want: "changed changed", probe: `stat -c '%A %U %t,%T' /opt/null /opt/pipe`, prints: "crw------- daemon 1,3 prw-r----- root 0,0",
	},
	{
		name: "a device with other numbers", sls: "/opt/null: {file.mknod: [ntype: c, major: 1, minor: 5]}",
		want: "failed", says: "numbers 1 and 3", probe: `stat -c %T /opt/null`, prints: "3",
	},
	{
		name: "attributes of a new file and of an old one", setup: `echo x >/run/old; chattr +A /run/old`,
		sls:  "/run/new: {file.managed: [contents: x, attrs: d]}\n/run/old: {file.managed: [contents: x, attrs: d]}",
		want: "changed changed", says: "attrs:map[new:d old:A]", probe: `lsattr /run/new /run/old | tr -d -`, prints: "d /run/new d /run/old",
	},
	{
		name: "signed sources",
		setup: `mkdir -p /opt/s; cd /opt/s; mkdir -m 700 keys; export GNUPGHOME=/opt/s/keys; echo data >data; sha256sum data >sums
			gpg -q --batch --passphrase '' --quick-generate-key signer ed25519 sign; gpg -q --detach-sign data; gpg -q --clearsign sums; gpg --export >ring
			gpgconf --kill all`,
		sls: "/opt/a: {file.managed: [" + signedSource + ", signature: /opt/s/data.sig]}\n" +
			"/opt/b: {file.managed: [source: /opt/s/data, source_hash: /opt/s/sums.asc, source_hash_sig: true, keyring: /opt/s/ring]}",
		want: "changed changed", probe: `cat /opt/a /opt/b`, prints: "data data",
	},
	{
		name: "a source that has changed since it was signed", setup: `cd /opt/s; echo other >data; sha256sum data >>sums.asc`,
		sls: "/opt/a: {file.managed: [" + signedSource + ", signature: /opt/s/data.sig]}\n" +
			"/opt/b: {file.managed: [" + signedSource + ", source_hash: /opt/s/sums.asc, source_hash_sig: true]}",
		want: "failed failed", says: "does not match", probe: `cat /opt/a /opt/b`, prints: "data data",
	},
	{
		name: "a module that is not loaded leaves the list for the boot", setup: `mkdir -p /etc/modules-load.d; echo nope >/etc/modules-load.d/salt_managed.conf`,
		sls: "nope: {kmod.absent: [persist: true]}", want: "changed", probe: `cat /etc/modules-load.d/salt_managed.conf`, prints: "#nope",
	},
}
