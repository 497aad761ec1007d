//go:build lab

package lab_test

import "testing"

func TestPackageFunctions(t *testing.T) {
	s := bootSubject(t)
	const (
		lists = `find /var/lib/apt /var/cache/apt /var/log/apt -type f -printf '%p %s %T@\n' | sort; ls -A /tmp`
		call  = `call() { kminion call -o salt "$@" | tr -d ' \n'; }; call `
	)
	s.sh(t, `publish tool 1; publish other 1; install tool other; publish tool 2; publish other 2`)

	before := s.sh(t, lists)
	s.prints(t, call+`pkg.list_upgrades refresh=False`, `{"local":{}}`)
	s.prints(t, call+`pkg.list_upgrades`, `{"local":{"other":"2","tool":"2"}}`)
	s.prints(t, call+`pkg.latest_version tool`, `{"local":"2"}`)
	s.write(t, `x: {module.run: [pkg.upgrade: []]}`)
	s.dryRun(t, "unknown")
	if after := s.sh(t, lists); after != before {
		t.Errorf("queries and a dry run changed\n%s\ninto\n%s", before, after)
	}

	s.prints(t, call+`pkg.install tool`, `{"local":{"tool":{"old":"1","new":"2"}}}`)
	s.sh(t, `echo 'deb [trusted=yes] http://127.0.0.1:9/ ./' >/etc/apt/sources.list.d/down.list; echo 'Acquire::Retries 0;' >/etc/apt/apt.conf.d/quick`)
	s.prints(t, `for function in list_upgrades upgrade refresh_db; do kminion call pkg.$function >/dev/null 2>&1 || echo failed; done; version other`,
		"failed failed failed ii 1")
	s.prints(t, call+`pkg.upgrade refresh=False`, `{"local":{"other":{"old":"1","new":"2"}}}`)
}
