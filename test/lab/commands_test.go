//go:build lab

package lab_test

import "testing"

func TestCommands(t *testing.T) {
	s := bootSubject(t)
	for _, r := range []row{
		{
			name: "runas is a login, for states, guards and templates",
			setup: `useradd -m -s /bin/bash -G users dee; install_dir=/home/dee/bin; mkdir $install_dir; cp /bin/true $install_dir/tool
				echo FROM_PAM=a >>/etc/environment; echo 'export FROM_ETC=b' >/etc/profile.d/b.sh
				echo 'echo welcome; export FROM_HOME=c' >>/home/dee/.profile`,
			sls: `state: {cmd.run: [name: 'echo $FROM_PAM $FROM_ETC $FROM_HOME $(pwd) $(id -Gn) >seen', runas: dee, creates: /home/dee/seen]}
given: {cmd.run: [name: 'echo $FROM_HOME >given', runas: dee, env: {FROM_HOME: d}, creates: /home/dee/given]}
guard: {cmd.run: [name: 'false', runas: dee, unless: command -v tool]}
/root/template: {file.managed: [contents: {{ salt['cmd.run']('printenv FROM_HOME', runas='dee') }}]}`,
			want: "changed changed ok changed", roughChanges: true,
			probe: `cat /home/dee/{seen,given} /root/template`, prints: "a b c /home/dee dee users d c",
		},
		{
			name: "also where su does not reach the command",
			setup: `for u in old stale swaps; do useradd -m -s /bin/bash $u; echo 'export FROM_HOME=c' >>/home/$u/.profile; done
				chage -E 1 old; chage -d 0 stale; echo 'exec /bin/bash' >>/home/swaps/.profile; useradd -m -s /usr/sbin/nologin barred`,
			sls: `{% for u in ['old', 'stale', 'swaps', 'barred'] %}
{{ u }}: {cmd.run: [name: 'echo $FROM_PAM $FROM_HOME $USER >seen', runas: {{ u }}, creates: /home/{{ u }}/seen]}
{% endfor %}`,
			want: "changed changed changed changed", roughChanges: true,
			probe: `cat /home/{old,stale,swaps}/seen; grep -o barred /home/barred/seen`, prints: "a c old a c stale a c swaps barred",
		},
		{
			name:  "a script runs from a folder that is mounted noexec",
			setup: `mount -t tmpfs -o noexec none /tmp; mkdir -p /root/states; printf '#!/bin/bash -u\necho "$-" "$1" >/root/ran\n' >/root/states/s.sh`,
			sls:   `x: {cmd.script: [source: 'salt://s.sh', args: [a b], creates: /root/ran]}`,
			want:  "changed", roughChanges: true,
			probe: `umount /tmp; cat /root/ran`, prints: "huB a b",
		},
	} {
		t.Run(r.name, func(t *testing.T) { s.meets(t, r) })
	}
}
