//go:build lab

package lab_test

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"kmaster/test/lab"
	"kmaster/test/must"
)

const (
	// sampler logs which nodes' ports are closed. It asks twice, since it cannot ask all at one instant.
	sampler = `closed() { for n in "$@"; do timeout 1 bash -c "</dev/tcp/10.77.0.1$n/8080" 2>/dev/null || echo -n "$n "; done; }
		while sleep 0.1; do echo $(closed $(closed 1 2 3)) >>/root/down; done`
	// aroundReboot has a command on either side of REBOOT, and a check of a service that is slow to start.
	aroundReboot = `
healthy:
  check.tcp: [name: '127.0.0.1:8080', interval: 0.1]
before:
  cmd.run: [name: echo before >>/root/log]
reboot:
  REBOOT
after:
  cmd.run: [name: echo after >>/root/log, onchanges: [cmd: before]]
`
)

// rebootFleet is a master and the nodes n1 to n3, which log their boots.
type rebootFleet struct {
	subject
	nodes [3]subject
}

func bootRebootFleet(t *testing.T) (f rebootFleet) {
	l := lab.New(t)
	f.subject = subject{Node: l.Boot(t, "master")}
	f.Install(t, l.Build(t, "kmaster"))
	kminion := l.Build(t, "kminion")
	token := f.sh(t, `unit kmaster 'ExecStart=kmaster serve --data-dir /var/lib/kmaster --listen `+f.Address+`:4515 --lost-after 3s'
		systemctl start kmaster
		until test -f /var/lib/kmaster/admin.yaml; do systemctl is-active -q kmaster; sleep 0.1; done
		`+asAdmin+`token create --uses 3`)
	var ready sync.WaitGroup
	for i, name := range []string{"n1", "n2", "n3"} {
		n := subject{Node: l.Boot(t, name)}
		f.nodes[i] = n
		ready.Go(func() {
			n.Install(t, kminion)
			n.sh(t, `unit kminion 'ExecStart=kminion run --master `+f.Address+`:4515 --id `+name+` --token `+token+`' KillMode=process \
					'ExecStartPre=sh -c "echo boot >>/root/log"'
				unit web 'ExecStartPre=sleep 0.5' 'ExecStart=systemd-socket-activate -l 0.0.0.0:8080 --accept true'
				systemctl add-wants multi-user.target kminion.service web.service
				systemctl start kminion web`)
		})
	}
	ready.Wait()
	t.Cleanup(func() {
		for _, n := range f.nodes {
			if t.Failed() {
				log, _ := n.Try(`journalctl -q -n 12 -u kminion`) // it may be off
				t.Log(log)
			}
		}
	})
	f.Await(t, `for n in n1 n2 n3; do `+asAdmin+`ping --target $n; done`)
	f.Run(t, `systemd-run --unit sampler --expand-environment=no bash -c "$1"`, sampler)
	return f
}

// job runs a kmaster command, with the logs emptied, and returns each node's result.
func (f rebootFleet) job(t *testing.T, command string) map[string]outcome {
	t.Helper()
	for _, n := range f.nodes {
		n.Run(t, `: >/root/log`)
	}
	var job struct{ Nodes map[string]outcome }
	text := f.sh(t, `: >/root/down; `+asAdmin+command+` || true`)
	if err := json.Unmarshal([]byte(text), &job); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return job.Nodes
}

func (f rebootFleet) apply(t *testing.T, reboot, flags string) map[string]outcome {
	t.Helper()
	f.write(t, strings.Replace(aroundReboot, "REBOOT", reboot, 1))
	return f.job(t, `apply main --batch 1 `+selfTree+` `+flags)
}

// wereDown checks the sequence of the sets of nodes that the sampler has found down.
func (f rebootFleet) wereDown(t *testing.T, want string) {
	t.Helper()
	f.prints(t, `grep . /root/down | uniq | tr ' ' +`, want)
}

func TestReboots(t *testing.T) {
	f := bootRebootFleet(t)
	eachWentOn := func(t *testing.T, results map[string]outcome, nodes []subject) {
		t.Helper()
		for _, n := range nodes {
			if got := results[n.Name]; got.Status != "changed" || got.statuses() != "changed changed changed ok" {
				t.Errorf("%s gave\n%s", n.Name, got)
			}
			n.prints(t, `cat /root/log; test ! -e /run/old-boot`, "before boot after")
		}
	}

	t.Run("one at a time", func(t *testing.T) {
		for _, n := range f.nodes {
			n.Run(t, `touch /run/reboot-required /run/old-boot`)
		}
		const state = "system.rebooted: [if_required: True]"
		f.apply(t, state, "--dry-run")["n1"].says(t, "Reboot the node, since /run/reboot-required exists")
		eachWentOn(t, f.apply(t, state, ""), f.nodes[:])
		f.wereDown(t, "1 2 3")
		if got := f.apply(t, state, "")["n1"]; got.statuses() != "changed ok changed ok" {
			t.Errorf("the second apply gave\n%s", got)
		}
	})

	t.Run("by a command", func(t *testing.T) {
		// As kubelet does, this has logind keep the shutdown from systemd for a while.
		f.nodes[0].Run(t, `systemd-run systemd-inhibit --what=shutdown --mode=delay sleep infinity`)
		f.nodes[0].Await(t, `systemd-inhibit --list | grep delay`)
		eachWentOn(t, f.apply(t, "cmd.run: [name: systemctl reboot]", "--target 'n[12]'"), f.nodes[:2])
		f.wereDown(t, "1 2")
	})

	t.Run("by an exec that schedules it", func(t *testing.T) {
		got := f.job(t, `exec --target n1 -o json -- systemctl reboot --when=+3s`)["n1"]
		if got.Status != "changed" {
			t.Errorf("got\n%s", got)
		}
		f.nodes[0].Await(t, `</dev/tcp/127.0.0.1/8080`)
		f.nodes[0].prints(t, `cat /root/log`, "boot")
	})

	t.Run("by a call", func(t *testing.T) {
		if got := f.job(t, `call --target n3 -o json system.reboot`)["n3"]; got.Status != "changed" {
			t.Errorf("got\n%s", got)
		}
		f.nodes[2].Await(t, `</dev/tcp/127.0.0.1/8080`)
		f.nodes[2].prints(t, `cat /root/log`, "boot")
	})

	t.Run("a node that does not come back", func(t *testing.T) {
		f.nodes[0].Run(t, `rm /usr/lib/systemd/system-shutdown/lab-reboot`)
		results := f.apply(t, "system.rebooted: [always: True, timeout: 5]", "")
		results["n1"].says(t, "did not come back within 5s")
		if results["n1"].Status != "interrupted" || results["n2"].Status != "skipped" || results["n3"].Status != "skipped" {
			t.Errorf("got %v", results)
		}
		f.wereDown(t, "1")
		_, err := f.nodes[1].Try(`test ! -s /root/log`)
		must.Succeed(t, err)
	})
}
