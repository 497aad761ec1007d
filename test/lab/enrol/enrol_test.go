//go:build lab

// Package enrol_test runs `kmaster enrol` against real sshd on lab nodes.
package enrol_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"kmaster/test/lab"
	"kmaster/test/must"
)

// site is a master, from whose machine root and the user admin can be reached on two hosts.
type site struct {
	lab             *lab.Lab
	master, web, db *lab.Node
	kminion         string
}

func newSite(t *testing.T) *site {
	l := lab.New(t)
	s := &site{lab: l, master: l.Boot(t, "master"), web: l.Boot(t, "web"), db: l.Boot(t, "db"), kminion: l.Build(t, "kminion")}
	s.master.Install(t, s.kminion)
	s.master.Install(t, l.Build(t, "kmaster"))
	const install = `apt-get -qq update; apt-get -qq install -y --no-install-recommends "$@" >/dev/null 2>&1`
	s.master.Run(t, install, "openssh-client")
	key := s.master.Run(t, `ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519; cat /root/.ssh/id_ed25519.pub`)
	for _, host := range []*lab.Node{s.web, s.db} {
		host.Run(t, install, "openssh-server", "sudo")
		host.Run(t, `useradd -m -p '*' admin; systemctl start ssh
			for user in root admin; do install -D -o $user -m 600 /dev/stdin "$(eval echo ~$user)/.ssh/authorized_keys" <<<"$1"; done`, key)
		s.master.Run(t, `echo "$1 $2" >>/etc/hosts`, host.Address, host.Name)
	}
	s.master.Run(t, `systemd-run -q kmaster serve --data-dir /root/ours --listen "$1:4515"
		systemd-run -q kmaster serve --data-dir /root/other --listen "$1:4516"`, s.master.Address)
	s.master.Await(t, `for name in ours other; do kmaster nodes --config /root/$name/admin.yaml; done`)
	return s
}

func (s *site) run(t *testing.T, script string) string {
	t.Helper()
	return s.master.Run(t, "export KMASTER_CONFIG=/root/ours/admin.yaml; "+script)
}

// enrol expects an exit code, and for each host a status and a part of its error. No token may be left.
func (s *site) enrol(t *testing.T, args string, code int, want ...string) {
	t.Helper()
	text, err := s.master.Try(`cd /root; KMASTER_CONFIG=/root/ours/admin.yaml kmaster enrol -o json ` + args)
	var printed struct {
		Hosts []struct{ Status, Error string }
	}
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	}
	if json.Unmarshal([]byte(text), &printed) != nil || got != code || len(printed.Hosts) != len(want) {
		t.Fatalf("enrol %s: %v\n%s", args, err, text)
	}
	for i, host := range printed.Hosts {
		if status, cause, _ := strings.Cut(want[i], ": "); host.Status != status || !strings.Contains(host.Error, cause) {
			t.Fatalf("enrol %s: want %q, got\n%s", args, want[i], text)
		}
	}
	must.Equal(t, "the usable tokens", s.run(t, `kmaster token list -o json`), "[]")
}

func TestEnrol(t *testing.T) {
	s := newSite(t)
	const untouched = `! ls /etc/kminion/kminion.yaml /usr/local/bin/kminion 2>/dev/null | grep .`
	s.master.WriteFile(t, "/root/hosts.csv", "\ufeffHost;Roles;ID;Provider\r\nweb;web,edge;;\r\n;;;\r\nadmin@db;db;007;aws\r\n", 0o644)

	s.enrol(t, "web", 3, "unreachable: Host key verification failed")
	for _, host := range []*lab.Node{s.web, s.db} {
		s.master.Run(t, `echo "$1,$2 $3" >>/root/.ssh/known_hosts`, host.Name, host.Address, host.Run(t, `cat /etc/ssh/ssh_host_ed25519_key.pub`))
	}
	s.enrol(t, "-f hosts.csv --dry-run", 1, "would_enrol", "failed: sudo asks for no password")
	s.web.Run(t, untouched)
	s.db.WriteFile(t, "/etc/sudoers.d/admin", "admin ALL=(ALL) NOPASSWD: ALL\n", 0o440)
	s.db.WriteFile(t, "/etc/kminion/kminion.yaml", "drift: repair\nmaster:\n- old.invalid:1\n", 0o644)

	url := s.lab.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, s.kminion) }))
	s.enrol(t, "web --minion-url "+url+" --minion-sha256 "+strings.Repeat("0", 64), 1, "failed: does not have the SHA-256")
	s.web.Run(t, untouched)
	s.enrol(t, "web --timeout 15s --node-master "+s.master.Address+":4516", 1, "failed: kminion said")
	s.web.Run(t, `test ! -e /etc/kminion/kminion.yaml; ! systemctl is-enabled kminion`)

	s.enrol(t, "-f hosts.csv", 0, "enrolled", "enrolled")
	must.Equal(t, "the nodes", s.run(t, `kmaster nodes 2>&1 | tail -n +2 | xargs`), "007 online db aws - web online web,edge - -")
	must.Equal(t, "the settings", s.db.Run(t, `stat -c %a /etc/kminion/*; head -n 1 /etc/kminion/*; systemctl is-enabled kminion`), "600\ndrift: repair\nenabled")
	secret := s.db.Run(t, `grep ^token: /etc/kminion/kminion.yaml | cut -d. -f3`)
	for _, node := range []*lab.Node{s.master, s.db} {
		log := node.Run(t, `journalctl --all`)
		must.Equal(t, "the token is in the journal of "+node.Name, strings.Contains(log, secret), false)
	}

	const state = `systemctl show -p MainPID kminion; stat -c %y /etc/kminion/* /usr/local/bin/kminion`
	before := s.web.Run(t, state)
	s.enrol(t, "-f hosts.csv", 0, "unchanged", "unchanged")
	s.enrol(t, "web --id web2", 1, "refused: has enrolled as web, not web2")
	s.enrol(t, "web --role db", 1, "refused: kmaster nodes set web --role db")
	s.enrol(t, "web --config other/admin.yaml", 1, "refused: the node web of another cluster")
	must.Equal(t, "the enrolled host", s.web.Run(t, state), before)

	s.web.Run(t, `systemctl stop kminion`)
	s.enrol(t, "web", 1, "failed: no kminion runs there")
	s.run(t, `kmaster nodes remove web`)
	s.enrol(t, fmt.Sprintf("web --minion-url %s --minion-sha256 %x", url, sha256.Sum256(must.Get(os.ReadFile(s.kminion)))), 0, "enrolled")

	s.web.Run(t, `systemctl stop kminion; rm -r /var/lib/kminion /etc/kminion`)
	s.enrol(t, "web", 1, "refused: another machine is enrolled as web")
	s.run(t, `cd /usr; tar -czf /root/release.tar.gz local/bin/kminion`)
	s.enrol(t, "web --id web2 --minion release.tar.gz", 0, "enrolled")
}
