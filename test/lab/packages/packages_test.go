//go:build lab

package packages

import (
	"testing"

	"kmaster/test/lab"
)

const (
	// admin starts a script for a master's machine.
	admin  = "export KMASTER_CONFIG=/var/lib/kmaster/admin.yaml; cd; "
	states = `systemctl show -P ActiveState kmaster kminion; systemctl is-enabled kmaster kminion || true`
	// A release candidate, and then its release.
	oldVersion, newVersion = "1.0.0~rc1+9.gfffffff", "1.0.0+10.g0000000"
)

// manager is a package manager's commands. Those that install take the start of a file's path.
type manager struct{ format, prepare, install, remove, purge string }

func TestPackages(t *testing.T) {
	l := lab.New(t)
	l.Dist(t, "old", "VERSION="+oldVersion, "FORMATS=deb rpm")
	l.Dist(t, "new", "VERSION="+newVersion)
	deb, rpm := boot(t, l, "deb"), boot(t, l, "rpm")
	t.Run("dnf", func(t *testing.T) {
		lifeCycle(t, rpm, manager{
			format: "rpm", install: "dnf install -y", remove: "dnf remove -y", purge: "rm -rf /etc/kmaster /etc/kminion",
			prepare: `apt-get -qq update; DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends dnf rpm; rpm --initdb`,
		})
	})
	rpm.Run(t, admin+`kmaster exec --target rpm --shell 'setsid sleep 1000 >/dev/null 2>&1 &'
		echo 'drift: mistake' >>/etc/kminion/kminion.yaml; systemctl restart kminion`)
	if !t.Run("apt", func(t *testing.T) {
		lifeCycle(t, deb, manager{format: "deb", install: "apt-get install -y", remove: "apt-get remove -y", purge: "apt-get purge -y kmaster kminion"})
	}) {
		return
	}
	t.Run("the master is confined", func(t *testing.T) { confined(t, deb) })
	t.Run("root restores a backup, and cannot spoil the data folder", func(t *testing.T) { restore(t, deb) })
	t.Run("the archive's services join, with every setting uncommented", func(t *testing.T) { fromArchive(t, boot(t, l, "tar"), deb) })
	t.Run("a minion that cannot start tries less and less often, and spares what it started", func(t *testing.T) {
		rpm.Await(t, `pause=$(systemctl show -P RestartUSecNext kminion); [ "${pause%%[.sm]*}" -gt 10 ] || [[ $pause = *min* ]]`)
		prints(t, rpm, `pgrep -cfx 'sleep 1000'`, "1")
	})
	t.Run("a job removes its own minion", func(t *testing.T) {
		deb.Run(t, admin+`kmaster exec --target deb -- apt-get remove -y kminion; ! test -e /usr/bin/kminion`)
		prints(t, deb, `dpkg --audit`, "")
	})
}

func lifeCycle(t *testing.T, node *lab.Node, m manager) {
	install := func(folder, program string) string {
		return m.install + " /srv/share/" + folder + "/" + program + "*." + m.format + "\n"
	}
	const invocation, kept = `systemctl show -P InvocationID `, `sha256sum /etc/km*/*.yaml /var/lib/kminion/identity.json /var/lib/kmaster/seal.key`
	node.Run(t, m.prepare)
	node.Run(t, admin+`cp /srv/share/old/* .; `+documented(t, "./kminion"+map[string]string{"deb": "_*.deb", "rpm": "-*.rpm"}[m.format]))
	prints(t, node, states, "inactive inactive disabled disabled")
	prints(t, node, `kmaster --version`, "kmaster "+oldVersion)

	node.Run(t, admin+`echo 'listen: 0.0.0.0:4515' >>/etc/kmaster/kmaster.yaml
		systemctl enable --now kmaster
		printf 'master: localhost:4515\ntoken: %s\n' "$(kmaster token create)" >>/etc/kminion/kminion.yaml
		systemctl enable --now kminion`)
	node.Await(t, admin+`kmaster ping`)
	before, master, minion := node.Run(t, kept), node.Run(t, invocation+"kmaster"), node.Run(t, invocation+"kminion")

	// A job upgrades the minion that runs it.
	node.Run(t, admin+`kmaster exec --target '*' --shell "$1"`, install("new", "kminion"))
	node.Run(t, install("new", "kmaster"))
	prints(t, node, `kmaster --version; kminion --version`, "kmaster "+newVersion+" kminion "+newVersion)
	prints(t, node, states, "active active enabled enabled")
	prints(t, node, `stat -c '%a %U:%G' /etc/kmaster/*.yaml /etc/kminion/*.yaml /var/lib/km*`, "640 root:kmaster 600 root:root 700 kmaster:kmaster 700 root:root")
	prints(t, node, invocation+"kminion", minion)
	if node.Run(t, invocation+"kmaster") == master {
		t.Error("the upgrade did not restart the master")
	}
	if after := node.Run(t, kept); after != before {
		t.Errorf("the upgrade turned\n%s\ninto\n%s", before, after)
	}

	node.Run(t, m.remove+" kmaster kminion; "+m.purge)
	prints(t, node, `pgrep -l 'kmaster|kminion' || true; find /etc /usr -name '*kmaster*' -o -name '*kminion*'`, "")

	// With no token, only its old identity can get the node in.
	node.Run(t, install("new", "km")+`echo 'master: localhost:4515' >>/etc/kminion/kminion.yaml; systemctl enable --now kmaster kminion`)
	node.Run(t, admin+`kmaster ping --wait 60s --target "$1"`, node.Name)
}

func confined(t *testing.T, node *lab.Node) {
	prints(t, node, `ps -o user= -C kmaster; grep -E '^(CapBnd|NoNewPrivs|Seccomp):' "/proc/$(pgrep -x kmaster)/status"`,
		"kmaster CapBnd: 0000000000000000 NoNewPrivs: 1 Seccomp: 2")
	t.Log(node.Run(t, `systemd-analyze security --threshold=15 kmaster | tail -1`))
	prints(t, node, `systemd-analyze verify --man=no kmaster.service kminion.service 2>&1`, "")

	node.Run(t, `for _ in {1..6}; do systemctl restart kmaster kminion; done`)

	// A mistake in the settings fails the start, in place of a service that seems to run.
	node.Run(t, `echo 'lissen: x' >>/etc/kmaster/kmaster.yaml
		if systemctl restart kmaster; then exit 1; fi
		sed -i /^lissen/d /etc/kmaster/kmaster.yaml; systemctl restart kmaster`)
}

func restore(t *testing.T, node *lab.Node) {
	node.Run(t, admin+`echo 'a long passphrase' >backup.pass; kmaster backup cluster.age --passphrase-file backup.pass; systemctl stop kmaster`)
	if text, err := node.Try(`kmaster masters recover --data-dir /var/lib/kmaster`); err == nil {
		t.Errorf("root could work in the service's folder: %s", text)
	}
	prints(t, node, `find /var/lib/kmaster ! -user kmaster`, "")
	for _, command := range []string{"masters recover", "kmaster restore"} {
		node.Run(t, admin+documented(t, command))
		node.Run(t, admin+`kmaster ping --wait 60s`)
		prints(t, node, `find /var/lib/kmaster ! -user kmaster`, "")
	}
}

func fromArchive(t *testing.T, node, first *lab.Node) {
	first.Run(t, `printf 'listen: 0.0.0.0:4515\nadvertise: %s:4515\n' "$1" >>/etc/kmaster/kmaster.yaml; systemctl restart kmaster`, first.Address)
	node.Run(t, admin+`cp /srv/share/new/* .; `+documented(t, "tar -x")+documented(t, "systemd-sysusers"))
	node.Run(t, `echo 'rack: r1' >/etc/kminion/grains.yaml
		sed -i -E 's/^#([a-z])/\1/' /etc/kmaster/kmaster.yaml /etc/kminion/kminion.yaml
		sed -i "s/master[12].example.com/$1/g; s/master.example.com/$2/; s/TOKEN/$3/" /etc/kmaster/kmaster.yaml
		sed -i "s/master.example.com/$2/; s/TOKEN/$4/" /etc/kminion/kminion.yaml
		systemctl enable --now kmaster kminion`,
		first.Address, node.Address, first.Run(t, admin+`kmaster token create --for master`), first.Run(t, admin+`kmaster token create`))
	node.Await(t, admin+`kmaster ping --target 'worker-1 and G@rack:r1'; curl -fsS 127.0.0.1:4516/healthz
		[ "$(kmaster masters list -o json | grep -c '"voter": true')" = 2 ]`)
}
