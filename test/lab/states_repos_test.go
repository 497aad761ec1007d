//go:build lab

package lab_test

import "testing"

// TestRepositoryAndModuleStates has a node of its own. It says that it is Debian, so the rows name dnf as the provider.
func TestRepositoryAndModuleStates(t *testing.T) {
	s := bootSubject(t)
	s.Install(t, "testdata/publish-rpm.sh")
	s.sh(t, `mv /usr/local/bin/publish-rpm{.sh,}; install --no-install-recommends dnf rpm createrepo-c gnupg; rpm --initdb`)
	for _, rows := range [][]row{dnfRows, aptRepoRows, moduleRows, mirrorRows} {
		for _, r := range rows {
			t.Run(r.name, func(t *testing.T) { s.meets(t, r) })
		}
	}
	t.Run("a hold waits for dpkg's lock", s.heldWaitsForDpkg)
}

var dnfRows = []row{
	{
		name:  "dnf installs from a repository that is still pending",
		setup: `publish-rpm hello 1`,
		sls: `lab: {pkgrepo.managed: [provider: dnf, humanname: Lab, baseurl: 'file:///opt/rpms', gpgcheck: false]}
hello: {pkg.installed: [provider: dnf]}`,
		want: "changed changed", roughChanges: true, says: "hello:map[new:1-1 old:]",
		probe: `rpm -q hello; cat /etc/yum.repos.d/lab.repo`, prints: "hello-1-1.noarch [lab] name=Lab enabled=1 baseurl=file:///opt/rpms gpgcheck=0",
	},
	{
		name: "dnf foresees dependencies, upgrades and downgrades",
		setup: `long=a-library-whose-name-is-so-long-that-the-row-of-the-table-has-to-wrap; publish-rpm $long 1; publish-rpm app 1 "Requires: $long"
			publish-rpm hello 2; for v in 1.9 1.10; do publish-rpm old $v 'Epoch: 3'; done; dnf -qy --refresh install old`,
		sls: `app: {pkg.installed: [provider: dnf]}
hello: {pkg.latest: [provider: dnf]}
old: {pkg.installed: [provider: dnf, version: '1.9']}`,
		want: "changed changed changed", says: "old:map[new:3:1.9-1 old:3:1.10-1]",
		probe: `rpm -q app hello old`, prints: "app-1-1.noarch hello-2-1.noarch old-1.9-1.noarch",
	},
	{
		name: "dnf keeps to priorities, unless fromrepo says otherwise",
		setup: `for p in ranked chosen; do publish-rpm $p 1; REPO=/opt/extra publish-rpm $p 2; done
			printf '[extra]\nname=x\nbaseurl=file:///opt/extra\ngpgcheck=0\npriority=120\n' >/etc/yum.repos.d/extra.repo; dnf -q --refresh makecache`,
		sls:  "ranked: {pkg.installed: [provider: dnf]}\nchosen: {pkg.installed: [provider: dnf, fromrepo: extra]}",
		want: "changed changed", probe: `rpm -q ranked chosen`, prints: "ranked-1-1.noarch chosen-2-1.noarch",
	},
	{
		name:  "dnf meets a virtual name, and installs a file",
		setup: `publish-rpm stand-in 1 'Provides: virtual'; REPO=/opt/loose publish-rpm loose 4 'Epoch: 1'; dnf -q --refresh makecache`,
		sls: `virtual: {pkg.installed: [provider: dnf]}
x: {pkg.installed: [provider: dnf, sources: [loose: /opt/loose/noarch/loose-4-1.noarch.rpm]]}`,
		want: "changed changed", says: "loose:map[new:1:4-1 old:]", probe: `rpm -q stand-in loose`, prints: "stand-in-1-1.noarch loose-4-1.noarch",
	},
	{
		name: "dnf erases a package that is in the way, and upgrades a provider",
		setup: `publish-rpm tool-minimal 1 'Provides: tool'; dnf -qy --refresh install tool-minimal
			publish-rpm tool 1 'Conflicts: tool-minimal'; publish-rpm stand-in 2 'Provides: virtual'; dnf -q --refresh makecache`,
		sls:  "tool: {pkg.installed: [provider: dnf]}\nvirtual: {pkg.latest: [provider: dnf]}",
		want: "changed changed", says: "tool-minimal:map[new: old:1-1]", probe: `rpm -qa 'tool*'; rpm -q stand-in`, prints: "tool-1-1.noarch stand-in-2-1.noarch",
	},
	{
		name: "dnf takes repositories and settings from the state",
		setup: `REPO=/opt/off publish-rpm shy 1 'Recommends: shy-extra'; REPO=/opt/off publish-rpm shy-extra 1; publish-rpm shy 2
			printf '[off]\nname=x\nbaseurl=file:///opt/off\ngpgcheck=0\nenabled=0\nexclude=shy\n' >/etc/yum.repos.d/off.repo`,
		sls:  "shy: {pkg.installed: [provider: dnf, enablerepo: 'off', disablerepo: [lab], disableexcludes: all, setopt: install_weak_deps=False]}",
		want: "changed", roughChanges: true, probe: `rpm -qa 'shy*'`, prints: "shy-1-1.noarch",
	},
	{
		name: "dnf names what it cannot do", setup: `rm /etc/yum.repos.d/off.repo; dnf -q --refresh makecache`,
		sls:  "nope: {pkg.installed: [provider: dnf]}\nhello: {pkg.held: [provider: dnf]}",
		want: "failed failed", says: "no repository has the package nope", probe: `rpm -q hello`, prints: "hello-2-1.noarch",
	},
	{
		name: "dnf removes packages and a repository",
		sls:  "x: {pkg.removed: [provider: dnf, pkgs: [a-library*, never-heard-of]]}\napp: {pkg.purged: [provider: dnf]}\nextra: {pkgrepo.absent: [provider: dnf]}",
		want: "changed ok changed", probe: `rpm -qa 'a*'; ls /etc/yum.repos.d`, prints: "lab.repo",
	},
}

const signedLine = `'deb [signed-by=/etc/apt/keyrings/signed.gpg] file:/opt/signed ./'`

var aptRepoRows = []row{
	{
		name: "apt installs from a signed repository that is still pending",
		setup: `export REPO=/opt/signed; publish signed-lib 1; publish signed 1 'Depends: signed-lib'; cd $REPO
			gpg -q --batch --passphrase '' --quick-generate-key lab@example.net ed25519; gpg --armor --export >/opt/key.asc
			printf 'Date: Sat, 01 Jan 2022 00:00:00 UTC\nSHA256:\n %s %s Packages\n' $(sha256sum <Packages | cut -c-64) $(stat -c %s Packages) | gpg --clearsign >InRelease`,
		sls: `repo: {pkgrepo.managed: [name: ` + signedLine + `, file: /etc/apt/sources.list.d/signed.list, key_url: /opt/key.asc]}
signed: pkg.installed
signed-lib: pkg.installed`,
		want: "changed changed changed", roughChanges: true,
		probe: `version signed; gpg --export | cmp - /etc/apt/keyrings/signed.gpg`, prints: "ii 1",
	},
	{
		name: "apt forgets a removed repository",
		sls:  `repo: {pkgrepo.absent: [name: ` + signedLine + `]}`, want: "changed",
		probe: `apt-cache policy | grep -c /opt/signed || ls /etc/apt/sources.list.d`, prints: "0 own.list",
	},
	{name: "a repository that is not there is not configured", sls: lateRepo, planned: "unknown", want: "failed", probe: `ls /etc/apt/sources.list.d`, prints: "own.list"},
	{
		name: "a refresh fails for another repository", setup: `REPO=/opt/late publish late 1; echo 'deb file:/opt/lost ./' >/etc/apt/sources.list.d/lost.list`,
		sls: lateRepo, planned: "changed", want: "failed",
	},
	{name: "a refresh that failed is still pending", sls: lateRepo, planned: "changed", want: "failed"},
	{
		name: "a pending refresh is made up for", setup: `rm /etc/apt/sources.list.d/lost.list`,
		sls: lateRepo, want: "changed", says: "Refresh the package lists",
		probe: `apt-cache pkgnames | grep -x late`, prints: "late",
	},
	{name: "the late repository goes", sls: `repo: {pkgrepo.absent: [name: 'deb file:/opt/late ./']}`, want: "changed"},
}

const lateRepo = `repo: {pkgrepo.managed: [name: 'deb [trusted=yes] file:/opt/late ./', file: /etc/apt/sources.list.d/late.list]}`

// once holds a call back in the second apply.
const once = `, onchanges: [file: trigger]]}`

var moduleRows = []row{
	{
		name:  "a guard on a path that a pending package may bring",
		setup: `publish bringer 1; apt-get -qq update`,
		sls: `bringer: pkg.installed
a: {cmd.run: [name: 'false', unless: test -s /etc/bringer.conf]}
b: {cmd.run: [name: 'false', unless: test -s /etc/passwd]}`,
		planned: "changed unknown ok", want: "changed ok ok", probe: `cat /etc/bringer.conf`, prints: "1",
	},
	{
		name:  "module.run restarts, reloads and stops",
		setup: `daemon t-a; daemon t-b 'ExecReload=touch /run/reloaded'; daemon t-c; systemctl start t-a t-b t-c; show t-a InvocationID >/run/first`,
		sls: `trigger: {file.managed: [name: /etc/trigger-1, contents: x]}
a: {module.wait: [name: service.restart, m_name: t-a, watch: [file: trigger]]}
b: {module.run: [service.reload: [t-b], service.stop: [name: t-c]` + once + `
t-c: service.dead`,
		want: "changed changed changed ok", roughChanges: true, says: "service.reload:true service.stop:true",
		probe: `show t-a InvocationID | cmp -s - /run/first || ls /run/reloaded; show t-c ActiveState`, prints: "/run/reloaded inactive",
	},
	{
		name:  "module.run reloads units and package lists",
		setup: `daemon t-d; systemctl start t-d; publish newcomer 1`,
		sls: `trigger: {file.append: [name: /etc/systemd/system/t-d.service, text: ['[Unit]', 'Description=new']]}
service.systemctl_reload: {module.run: [order: last` + once + `
pkg.refresh_db: {module.run: [order: last` + once,
		want: "changed changed changed", roughChanges: true, says: "ret:true",
		probe: `show t-d Description; apt-cache show newcomer | grep ^Package`, prints: "new Package: newcomer",
	},
	{
		name:  "a stopped service is not reloaded",
		setup: `daemon t-e ExecReload=true`,
		sls:   `service.reload: {module.run: [m_name: t-e]}`, want: "failed", says: "t-e.service is not running",
		probe: `show t-e ActiveState`, prints: "inactive",
	},
	{
		name:  "templates ask about services and packages",
		setup: `daemon t-f; systemctl enable --now t-f; daemon t-g; publish asked 2:1.5; install asked`,
		sls: `/etc/answers: {file.managed: [contents: "{% for f in 'status enabled available'.split() %}{% for u in ['t-f', 't-g', 't-none'] %}` +
			`{{ salt['service.' ~ f](u) | int }}{% endfor %} {% endfor %}{{ salt.pkg.version('asked') }} [{{ salt.pkg.version('nope') }}] ` +
			`{{ salt.user.info('root').groups }} {{ salt.network.ip_addrs() }}"]}`,
		want: "changed", probe: `cat /etc/answers`, prints: "100 100 110 2:1.5 [] ['root'] ['10.77.0.10']",
	},
}
