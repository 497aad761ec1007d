//go:build lab

package lab_test

import "testing"

// TestKeysAreReadAsSSHDReadsThem has the node's own sshd say which keys log in.
func TestKeysAreReadAsSSHDReadsThem(t *testing.T) {
	s := bootSubject(t)
	s.sh(t, `install openssh-server; systemctl start ssh; mkdir -p /root/.ssh; ssh-keygen -q -t ed25519 -N '' -f /root/key`)
	const login = `ssh -q -i /root/key -o BatchMode=yes -o StrictHostKeyChecking=no 127.0.0.1 true && echo in || echo out`
	for name, line := range map[string]string{
		"two backslashes before a quote": `echo 'command="true C:\\" x",no-pty' "$type $key"`,
		"a form feed within the key":     `printf '%s %s\f%s\n' "$type" "${key:0:8}" "${key:8}"`,
	} {
		for function, sls := range map[string]string{
			"manage": "x: {ssh_auth.manage: [user: root, ssh_keys: [ssh-ed25519 " + labKey + "]]}",
			"absent": "x: {ssh_auth.absent: [user: root, source: /root/key.pub]}",
		} {
			t.Run(function+" with "+name, func(t *testing.T) {
				s.prints(t, `read -r type key _ </root/key.pub; `+line+" >/root/.ssh/authorized_keys\n"+login, "in")
				s.meets(t, row{sls: sls, want: "changed", probe: login, prints: "out"})
			})
		}
	}
}
