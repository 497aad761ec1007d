//go:build lab

package lab_test

import (
	"testing"

	"kmaster/test/must"
)

// mirror serves /opt on the node's own port 8099, so that a repository can go down.
const mirror = `mirror() {
	if [ $1 = down ]; then systemctl stop mirror; return; fi
	systemd-run --quiet --collect --unit=mirror python3 -m http.server -d /opt -b 127.0.0.1 8099
	until (: </dev/tcp/127.0.0.1/8099) 2>/dev/null; do sleep 0.1; done
}
release() {
	printf 'Date: %s\nSHA256:\n %s %s Packages\n' "$(date -Ru)" $(sha256sum <$1/Packages | cut -c-64) $(stat -c %s $1/Packages) | gpg -u $2@example.net --clearsign >$1/InRelease
	echo >>/run/releases; touch -d "$(wc -l </run/releases) minutes" $1/InRelease # or the server may answer "not modified"
}
`

const (
	webLine    = `name: 'deb [signed-by=/etc/apt/keyrings/web.gpg] http://127.0.0.1:8099/web ./', file: /etc/apt/sources.list.d/web.list`
	webRepo    = `repo: {pkgrepo.managed: [` + webLine + `, key_url: 'http://127.0.0.1:8099/one.asc'`
	webFiles   = `find /etc/apt -name 'web.*' | sort`
	stanzaRepo = `repo: {pkgrepo.managed: [name: 'deb file:/opt/web ./'`
	webOffered = `apt-get -qq update 2>&1; apt-cache policy | grep -c /opt/web || true`
	oneID      = `{{ salt['cmd.run']('cat /opt/one.id') }}`
)

var mirrorRows = []row{
	{
		name: "a repository that does not answer is not configured",
		setup: mirror + `echo 'Acquire::Retries "0";' >/etc/apt/apt.conf.d/quick; REPO=/opt/web publish webbed 1
			for k in one two; do gpg -q --batch --passphrase '' --quick-generate-key $k@example.net ed25519; gpg --armor --export $k@ >/opt/$k.asc; done
			gpg --with-colons -k one@ | awk -F: '/^fpr/ { print $10; exit }' >/opt/one.id; release /opt/web one`,
		sls:     `repo: {pkgrepo.managed: [` + webLine + `, key_url: /opt/one.asc]}`,
		planned: "unknown", want: "failed", says: "Failed to fetch http://127.0.0.1:8099/web/", probe: webFiles,
	},
	{name: "nor is one with the wrong key", setup: mirror + `mirror up`, sls: `repo: {pkgrepo.managed: [` + webLine + `, key_url: /opt/two.asc]}`, planned: "unknown", want: "failed", says: "not signed", probe: webFiles},
	{name: "a key over plain HTTP is refused", sls: webRepo + `]}`, want: "failed", says: "over plain HTTP", probe: webFiles},
	{
		name: "a key with no path is tried as a trusted one",
		sls:  `repo: {pkgrepo.managed: [name: 'deb http://127.0.0.1:8099/web ./', key_url: /opt/one.asc]}`, want: "changed",
		probe: `apt-cache pkgnames webbed`, prints: "webbed",
	},
	{
		name: "and goes with its repository",
		sls:  `repo: {pkgrepo.absent: [name: 'deb http://127.0.0.1:8099/web ./', keyid: '` + oneID + `']}`, want: "changed",
		probe: `find /etc/apt -name 'kmaster-*'`,
	},
	{
		name: "a fingerprint vouches for a key", sls: webRepo + `, keyid: '` + oneID + `']}` + "\nwebbed: pkg.latest",
		want: "changed changed", roughChanges: true, probe: `version webbed`, prints: "ii 1",
	},
	{
		name: "a dry run sees that fresh lists are behind", setup: mirror + `REPO=/opt/web publish webbed 2; release /opt/web one`,
		sls: "webbed: {pkg.latest: [refresh: true]}", planned: "unknown", want: "changed", probe: `version webbed`, prints: "ii 2",
	},
	{
		name: "latest fails with the mirror down, and installed goes on", setup: mirror + `mirror down; publish nearby 1; apt-get -qq update`,
		sls: "nearby: pkg.installed\nwebbed: pkg.latest", planned: "changed unknown", want: "changed failed", says: "cannot refresh the package lists: Failed to fetch",
		probe: `version nearby`, prints: "ii 1",
	},
	{name: "a failed refresh does not count as fresh", sls: "webbed: {pkg.latest: [cache_valid_time: 600]}", planned: "unknown", want: "failed"},
	{name: "the old lists serve if asked for", sls: "webbed: {pkg.latest: [refresh: false]}", want: "ok"},
	{
		name: "another repository's outage does not stop a new one", setup: `REPO=/opt/near publish near 1`,
		sls: `repo: {pkgrepo.managed: [name: 'deb [trusted=yes] file:/opt/near ./']}`, want: "changed", probe: `apt-cache pkgnames near | sort`, prints: "near nearby",
	},
	{name: "a repository that is down can be removed", sls: `repo: {pkgrepo.absent: [` + webLine + `]}`, want: "changed"},
	{
		name: "an unsigned repository that does not answer is not configured",
		sls:  `repo: {pkgrepo.managed: [name: 'deb [trusted=yes] http://127.0.0.1:8099/near ./']}`, planned: "unknown", want: "failed", says: "Failed to fetch",
	},
	{
		name:  "latest fails for an unsigned one too",
		setup: `echo 'deb [trusted=yes] http://127.0.0.1:8099/near ./' >/etc/apt/sources.list.d/near.list; apt-get -qq update`,
		sls:   "webbed: pkg.latest", planned: "unknown", want: "failed", probe: `rm /etc/apt/sources.list.d/near.list`,
	},
	{
		name: "a stanza is disabled",
		setup: `{ printf 'Types: deb\nURIs: file:/opt/web\nSuites: ./\nSigned-By:\n'; sed 's/^$/./; s/^/ /' /opt/one.asc; } >/etc/apt/sources.list.d/web.sources
			apt-get -qq update; apt-cache policy | grep /opt/web`,
		sls: stanzaRepo + `, disabled: true]}`, want: "changed", probe: webOffered, prints: "0",
	},
	{name: "a stanza is enabled, and keeps its key", sls: stanzaRepo + `]}`, want: "changed", probe: webOffered, prints: "1"},
	{
		name: "a stanza does not take the wrong key", sls: stanzaRepo + `, signedby: /opt/two.asc]}`,
		planned: "unknown", want: "failed", says: "nothing is changed", probe: webOffered, prints: "1",
	},
	{
		name: "a stanza takes another key, and so does a line that shares it",
		setup: mirror + `sed -i '/^Signed-By/,/END/c Signed-By: /opt/one.asc' /etc/apt/sources.list.d/web.sources; release /opt/web two
			echo 'deb-src [signed-by=/opt/one.asc] file:/opt/web ./' >/etc/apt/sources.list.d/web.list`,
		sls: stanzaRepo + `, signedby: /opt/two.asc]}`, want: "changed",
		probe: `cat /etc/apt/sources.list.d/web.* | grep -c two.asc; rm /etc/apt/sources.list.d/web.list; ` + webOffered, prints: "2 1",
	},
	{name: "a stanza is removed", sls: `repo: {pkgrepo.absent: [name: 'deb file:/opt/web ./']}`, want: "changed", probe: `ls /etc/apt/sources.list.d`, prints: "own.list"},
	{
		name:  "dnf takes a key that its fingerprint vouches for",
		setup: mirror + `REPO=/opt/webrpms publish-rpm webbed 1; gpg -u one@ --armor --detach-sign /opt/webrpms/repodata/repomd.xml; mirror up`,
		sls: `web: {pkgrepo.managed: [provider: dnf, baseurl: 'http://127.0.0.1:8099/webrpms', gpgcheck: 0, repo_gpgcheck: 1, skip_if_unavailable: 1,
  gpgkey: 'http://127.0.0.1:8099/one.asc', keyid: '` + oneID + `']}
webbed: {pkg.latest: [provider: dnf]}`,
		want: "changed changed", roughChanges: true, probe: `rpm -q webbed; gpg --armor --export one@ | cmp - /etc/pki/rpm-gpg/kmaster-web.asc`, prints: "webbed-1-1.noarch",
	},
	{
		name: "latest fails where dnf would skip the mirror", setup: mirror + `mirror down; publish-rpm nearby 1; dnf -qy --refresh --disablerepo=web makecache`,
		sls: "nearby: {pkg.installed: [provider: dnf]}\nwebbed: {pkg.latest: [provider: dnf]}", planned: "changed ok", want: "changed failed", says: "cannot refresh the package lists",
	},
	{name: "a dry run then cannot know", sls: "webbed: {pkg.latest: [provider: dnf]}", planned: "unknown", want: "failed"},
}

func (s subject) heldWaitsForDpkg(t *testing.T) {
	s.sh(t, `publish awaited 1; install awaited; rm -f /run/locked; systemd-run --quiet --unit=holder --collect perl -MFcntl -e \
		'open F, ">>", $ARGV[0]; fcntl F, F_SETLKW, my $l = pack "s x62", F_WRLCK or die; open G, ">/run/locked"; sleep' /var/lib/dpkg/lock-frontend`)
	must.EventuallySucceed(t, "the lock is held", func() error {
		_, err := s.Try(`test -e /run/locked`)
		return err
	})
	s.write(t, "awaited: {pkg.held: [lock_timeout: 0.1]}")
	s.apply(t, "failed").says(t, "gave up at the lock_timeout", "perl")
	s.write(t, "awaited: pkg.held")
	s.sh(t, `systemd-run --quiet --on-active=3s --timer-property=AccuracySec=10ms systemctl stop holder`)
	s.apply(t, "changed")
	s.prints(t, "version awaited", "hi 1")
}
