//go:build lab

package lab_test

// A lab node can set only its own network's parameters, and cannot load modules.
var kernelRows = []row{
	{
		name: "a parameter is set now and for the next boot",
		sls: `net.ipv4.ip_default_ttl: {sysctl.present: [value: 77]}
net.ipv4.ip_local_port_range: {sysctl.present: [value: '20000   50000', config: /etc/sysctl.d/ports.conf]}
again: {sysctl.present: [name: net/ipv4/ip_default_ttl, value: '77']}`,
		want:   "changed changed ok",
		probe:  `sysctl -n net.ipv4.ip_default_ttl net.ipv4.ip_local_port_range; cat /etc/sysctl.d/{99-salt,ports}.conf`,
		prints: "77 20000 50000 net.ipv4.ip_default_ttl = 77 net.ipv4.ip_local_port_range = 20000 50000",
	},
	{
		name:  "a parameter that has drifted from its file",
		setup: `echo 'net.ipv4.tcp_fin_timeout=33' >/etc/sysctl.d/fin.conf`,
		sls:   "net.ipv4.tcp_fin_timeout: {sysctl.present: [value: 33, config: /etc/sysctl.d/fin.conf]}", want: "changed",
		probe: `sysctl -n net.ipv4.tcp_fin_timeout; cat /etc/sysctl.d/fin.conf`, prints: "33 net.ipv4.tcp_fin_timeout=33",
	},
	{
		name:    "what the kernel refuses stays out of the file",
		sls:     "net.ipv4.tcp_syn_retries: {sysctl.present: [value: many, config: /etc/sysctl.d/bad.conf]}\nnet.nope: {sysctl.present: [value: 1, config: /etc/sysctl.d/bad.conf]}",
		planned: "changed failed", want: "failed failed", says: "invalid argument",
		probe: `test -e /etc/sysctl.d/bad.conf || echo absent`, prints: "absent",
	},
	{
		name: "parameters that the kernel prints in another form, or not at all",
		sls: `{% for name, value in [('ipv4.route.flush', 1), ('ipv4.ip_local_reserved_ports', '8082,8080,8081'), ('ipv4.tcp_rmem', '8192'),
  ('ipv6.conf.lo.stable_secret', '2001:db8::1')] %}
net.{{ name }}: {sysctl.present: [value: '{{ value }}', config: /etc/sysctl.d/forms.conf]}
{% endfor %}`,
		want:  "changed changed changed changed",
		probe: `sysctl -n net.ipv4.ip_local_reserved_ports; sysctl -n net.ipv4.tcp_rmem | cut -f1; grep flush /etc/sysctl.d/forms.conf`, prints: "8080-8082 8192 net.ipv4.route.flush = 1",
	},
	{
		name: "built-in modules count as present",
		sls:  "x: {kmod.present: [mods: [overlay, br-netfilter], persist: true]}\nbr_netfilter: {kmod.present: [persist: true]}", want: "changed ok",
		probe: `cat /etc/modules-load.d/*salt*`, prints: "overlay br-netfilter",
	},
	{
		name: "a module that does not exist", setup: `install kmod`,
		sls: "nope: {kmod.present: [persist: true]}", want: "failed", says: "nope not found",
		probe: `grep -c nope /etc/modules-load.d/*salt* || true`, prints: "0",
	},
}

var accountRows = []row{
	{
		name: "a new user, its groups and a file in its home",
		sls: `crew: {group.present: [gid: 4100]}
ann: {user.present: [uid: 4101, gid: 4100, groups: [users], optional_groups: [nope], shell: /bin/sh, fullname: Ann Lee, workphone: '555', maxdays: 30, expire: 2040-01-01]}
/home/ann/notes: {file.managed: [user: ann, group: crew, contents: x]}
/home/ann/.profile: {file.managed: [user: ann, replace: false]}
users: {group.present: [addusers: [ann]]}`,
		want:   "changed changed changed ok ok",
		probe:  `getent passwd ann; id -Gn ann; stat -c %U:%G /home/ann/notes; getent shadow ann | cut -d: -f5,8`,
		prints: "ann:x:4101:4100:Ann Lee,,555:/home/ann:/bin/sh crew users ann:crew 30:25567",
	},
	{
		name:  "a system user with a group of its own",
		sls:   "svc: {user.present: [system: true, home: /srv/data/svc, groups: [svc]]}\nown: {group.present: [name: svc]}\n/srv/data/svc/db: {file.directory: [user: svc, group: svc]}",
		want:  "changed ok changed",
		probe: `test $(id -u svc) -lt 1000; stat -c %U:%G /srv/data/svc{,/db}`, prints: "svc:svc svc:svc",
	},
	{
		name:  "changing a user",
		setup: `useradd -M -G users,audio -c 'Bo,12' bo; useradd -M -G audio cy`,
		sls:   "bo: {user.present: [uid: 4200, allow_uid_change: true, groups: [video], fullname: Bob]}\ncy: {user.present: [groups: [video], remove_groups: false, createhome: false]}",
		want:  "changed changed",
		probe: `id -Gn bo; id -Gn cy; getent passwd bo | cut -d: -f3,5; stat -c %U /home/bo`, prints: "bo video cy audio video 4200:Bob,12 bo",
	},
	{
		name:  "passwords",
		setup: `useradd -m -p old keeper; useradd -m -p old open`,
		sls: `plain: {user.present: [password: 'pass: word', hash_password: true]}
hashed: {user.present: [password: $6$salt$digest, password_lock: true]}
keeper: {user.present: [password: new, enforce_password: false]}
open: {user.present: [empty_password: true]}`,
		want: "changed changed ok changed", says: "passwd:XXX-REDACTED-XXX",
		probe:  `perl -e '$h = (getpwnam "plain")[1]; print crypt("pass: word", $h) eq $h ? "match " : "differ "'; getent shadow hashed keeper open | cut -d: -f1,2`,
		prints: "match hashed:!$6$salt$digest keeper:old open:",
	},
	{
		name:  "members",
		setup: `for u in m1 m2 m3; do useradd $u; done; groupadd -U m1,m2 exact; groupadd -U m1,m2 edited; groupadd -U m1 emptied`,
		sls:   "exact: {group.present: [members: [m3, m2], gid: 4300]}\nedited: {group.present: [delusers: [m1]]}\nemptied: {group.present: [members: []]}",
		want:  "changed changed changed",
		probe: `getent group exact; getent group edited emptied | cut -d: -f1,4`, prints: "exact:x:4300:m2,m3 edited:m2 emptied:",
	},
	{
		name: "a group that only NSS knows",
		// getent alone stands in for the directory: a node has no NSS module for one.
		setup: `useradd -m insider; useradd -m outsider
			printf '#!/bin/sh\ncase "$*" in "group -- far away") echo "far away:x:4600:insider";; *) exec /usr/bin/getent "$@";; esac\n' >/usr/local/bin/getent
			chmod +x /usr/local/bin/getent`,
		sls: `insider: {user.present: [groups: [far away]]}
more: {user.present: [name: insider, groups: [far away, video]]}
outsider: {user.present: [groups: [far away, video]]}`,
		want: "ok changed failed", says: "not in /etc/group",
		probe: `rm /usr/local/bin/getent; id -Gn insider; id -Gn outsider`, prints: "insider video outsider",
	},
	{
		name:  "removing users and groups",
		setup: `groupadd team; useradd -m leaver; useradd -m -g team stayer`,
		sls: `leaver: {user.absent: [purge: true], group.absent: []}
/home/leaver: file.absent
stayer: user.absent
team: group.absent`,
		want:  "changed ok ok changed changed",
		probe: `grep -cE '^(leaver|stayer|team):' /etc/{passwd,group} || true; ls /home | grep -E 'leaver|stayer'`, prints: "/etc/passwd:0 /etc/group:0 stayer",
	},
	{
		name:  "what the tools would refuse or get wrong",
		setup: `useradd -d /opt lodger`,
		sls: `a: {user.present: [name: lodger, uid: 4400]}
b: {user.present: [name: twin, uid: 0]}
c: {user.present: [name: lost, groups: [nope]]}
d: {user.present: [name: --help]}
e: {user.present: [name: lodger, password: "x\nroot:y"]}
f: {user.absent: [name: lodger, purge: true, force: true]}
g: {group.absent: [name: lodger]}`,
		want: "failed failed failed failed failed failed failed", says: "cannot purge /opt",
		probe: `getent passwd lodger twin lost | cut -d: -f1,6 || true`, prints: "lodger:/opt",
	},
}

var archiveRows = []row{{
	name: "owners are the archive's, or else the state's",
	setup: `mkdir -p /opt/src/tool/bin; cd /opt/src; echo run >tool/bin/run; ln -s bin/run tool/link
		tar --owner=daemon:4500 --group=nogroup -czf /opt/tool.tgz tool`,
	sls: `/opt/recorded: {archive.extracted: [source: /opt/tool.tgz]}
unpacker: user.present
/opt/given: {archive.extracted: [source: /opt/tool.tgz, user: unpacker, group: root]}`,
	want:  "changed changed changed",
	probe: `stat -c %U:%G /opt/{recorded,given}/tool/{bin/run,link}`, prints: "daemon:nogroup daemon:nogroup unpacker:root unpacker:root",
}}
