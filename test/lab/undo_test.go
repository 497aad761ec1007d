//go:build lab

package lab_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"kmaster/test/lab"
	"kmaster/test/must"
)

const failure = "\nbad: {test.fail_without_changes: [order: last]}"

// rollBack applies a tree that fails, with --rollback.
func (s subject) rollBack(t *testing.T, sls string) outcome {
	t.Helper()
	s.write(t, sls+failure)
	text, err := s.Try(applyCommand + " --rollback")
	var job struct{ Nodes map[string]outcome }
	if json.Unmarshal([]byte(text), &job) != nil || err == nil || job.Nodes[s.Name].Status != "rolled-back" {
		t.Fatalf("want a node that is rolled back and a failing exit code, got %v\n%s", err, text)
	}
	return job.Nodes[s.Name]
}

func TestAnUndoRestoresSysctlsAndServices(t *testing.T) {
	s := bootSubject(t)

	t.Run("sysctl", func(t *testing.T) {
		s.sh(t, `sysctl -qw net.ipv4.ip_default_ttl=61`)
		s.rollBack(t, "a: {sysctl.present: [name: net.ipv4.ip_default_ttl, value: 70]}\nb: {sysctl.present: [name: net.ipv4.ip_default_ttl, value: 80]}")
		s.prints(t, `sysctl -n net.ipv4.ip_default_ttl; test ! -e /etc/sysctl.d/99-salt.conf`, "61")
	})

	t.Run("a service that hit its start limit comes back, with what needs it", func(t *testing.T) {
		s.sh(t, `echo good >/etc/app.conf
			unit app 'ExecStart=sh -c "grep -q good /etc/app.conf && exec sleep infinity"' Restart=always RestartSec=10ms
			daemon front '[Unit]' BindsTo=app.service After=app.service
			systemctl daemon-reload; systemctl start front`)
		s.rollBack(t, `
conf: {file.managed: [name: /etc/app.conf, contents: bad]}
app: {service.running: [watch: [conf]]}
limit: {check.command: [name: systemctl is-failed app]}`).says(t, "failed app", "changed app.service: Start it")
		s.prints(t, `cat /etc/app.conf; systemctl is-active app front`, "good active active")
		s.write(t, "conf: {file.managed: [name: /etc/app.conf, contents: good]}\napp: {service.running: [watch: [conf]]}")
		s.apply(t, "ok ok")
	})

	t.Run("restarts and reloads are repeated in order, with the old files", func(t *testing.T) {
		s.sh(t, `echo old >/etc/word
			daemon one 'ExecStartPre=sh -c "echo one $MARK $(cat /etc/word) >>/root/order"'
			daemon two 'ExecReload=sh -c "echo two $(cat /etc/word) >>/root/order"'
			systemctl daemon-reload; systemctl start one two; rm /root/order`)
		s.rollBack(t, `
word: {file.managed: [name: /etc/word, contents: new]}
mark: {file.managed: [name: /etc/systemd/system/one.service.d/m.conf, makedirs: True, contents: "[Service]\nEnvironment=MARK=marked"]}
two: {service.running: [reload: True, init_delay: 0, watch: [word]]}
one: {service.running: [init_delay: 0, watch: [word, mark]]}`)
		s.prints(t, `cat /root/order`, "two new one marked new two old one old")
	})

	t.Run("started, stopped, enabled and masked units", func(t *testing.T) {
		s.sh(t, `daemon kept; daemon brief; systemctl daemon-reload; systemctl enable --now kept; systemctl enable --runtime brief
			daemon hidden; mv /etc/systemd/system/hidden.service /usr/lib/systemd/system`)
		s.rollBack(t, `
unit:
  file.managed:
    - name: /etc/systemd/system/fresh.service
    - contents: "[Service]\nExecStart=sleep infinity\nExecStop=touch /root/stopped\n[Install]\nWantedBy=multi-user.target"
fresh: {service.running: [enable: True, init_delay: 0]}
kept: {service.dead: [enable: False]}
brief: {service.enabled: []}
hidden: {service.masked: []}`)
		s.prints(t, `show fresh ActiveState; show fresh LoadState; ls /root/stopped; find /etc/systemd -name 'fresh*'
			show kept ActiveState; for u in kept brief hidden; do systemctl is-enabled $u || true; done; show hidden LoadState`,
			"inactive not-found /root/stopped active enabled enabled-runtime disabled loaded")
	})

	t.Run("packages and users are named", func(t *testing.T) {
		got := s.rollBack(t, "cron: {pkg.installed: []}\nsomeone: {user.present: []}")
		got.says(t, "cron (pkg.installed) cannot be undone", "someone (user.present) cannot be undone")
		if !got.States[0].Irreversible || !got.States[1].Irreversible {
			t.Errorf("not marked:\n%s", got)
		}
	})
}

// firewall is a tree that gives nftables the rules for what leaves the node.
func firewall(rules string) string {
	return fmt.Sprintf(`
rules:
  file.managed:
    - name: /etc/nftables.conf
    - contents: "flush ruleset\ntable inet own { chain out { type filter hook output priority 0; %s }; }\n"
nftables: {service.running: [watch: [file: rules]]}
`, rules)
}

func TestAFirewallRuleThatCutsANodeOffIsUndoneByThatNode(t *testing.T) {
	l := lab.New(t)
	master, node := agent{subject{Node: l.Boot(t, "master")}}, subject{Node: l.Boot(t, "n1")}
	master.Install(t, l.Build(t, "kmaster"))
	node.Install(t, l.Build(t, "kminion"))
	master.sh(t, `unit kmaster 'ExecStart=kmaster serve --data-dir /var/lib/kmaster --listen `+master.Address+`:4515'
		systemctl start kmaster
		until test -f /var/lib/kmaster/admin.yaml; do systemctl is-active kmaster; sleep 0.1; done`)
	node.sh(t, `install nftables
		unit agent 'ExecStart=kminion run --master `+master.Address+`:4515 --id n1 --token `+master.sh(t, asAdmin+`token create`)+`' \
			Restart=always '[Install]' WantedBy=multi-user.target
		systemctl enable --now agent nftables`)
	master.Await(t, asAdmin+`ping`)

	master.write(t, firewall("tcp dport 9 drop;"))
	if got := master.fleetApply(t, "--confirm-within 20s"); got.Status != "changed" {
		t.Fatalf("a harmless rule gave %s\n%s", got.Status, got)
	}
	const snapshot, cut = `cat /etc/nftables.conf; nft list ruleset`, "tcp dport 4515 drop;"
	good := node.sh(t, snapshot)
	restored := []string{"changed /etc/nftables.conf: Restore it", "changed nftables.service"}
	undone := func(t *testing.T, job string, texts ...string) {
		t.Helper()
		var shown struct{ Nodes map[string]outcome }
		must.EventuallySucceed(t, "the master hears of the undo", func() error {
			err := json.Unmarshal([]byte(master.sh(t, asAdmin+`jobs show -o json `+job)), &shown)
			if got := shown.Nodes["n1"]; err == nil && got.Status != "rolled-back" {
				return fmt.Errorf("%s\n%s", got.Status, got)
			}
			return err
		})
		shown.Nodes["n1"].says(t, append(texts, "the node undid the job by itself", "changed rules")...)
		if got := node.sh(t, snapshot); got != good {
			t.Errorf("the node has\n%s\nwant\n%s", got, good)
		}
	}
	submit := func(t *testing.T, sls, within string) string {
		t.Helper()
		master.write(t, sls)
		return strings.Fields(master.sh(t, asAdmin+`apply main --states /root/states --detach --wait 2m --confirm-within `+within))[0]
	}

	t.Run("at once", func(t *testing.T) { undone(t, submit(t, firewall(cut), "3s"), restored...) })
	t.Run("for new connections only", func(t *testing.T) {
		undone(t, submit(t, firewall("ct state established accept; "+cut), "3s"), restored...)
	})
	t.Run("while the run still needs a master", func(t *testing.T) {
		master.WriteFile(t, "/root/states/late.jinja", `{{ salt['mine.get']('*', 'network.ip_addrs') }}`, 0o600)
		undone(t, submit(t, firewall(cut)+"late: {file.managed: [name: /root/late, source: 'salt://late.jinja', template: jinja]}", "3s"), restored...)
	})
	t.Run("and so is a setting of the minion's own", func(t *testing.T) {
		undone(t, submit(t, `
rules:
  file.managed:
    - name: /etc/systemd/system/agent.service.d/wrong.conf
    - makedirs: True
    - contents: "[Service]\nExecStart=\nExecStart=kminion run --master `+master.Address+`:4516"
agent: {service.running: [watch: [file: rules]]}`, "10s"), "wrong.conf: Remove it", "agent.service: Restart it last")
	})
	t.Run("across a reboot", func(t *testing.T) {
		job := submit(t, firewall(cut), "15s")
		node.Await(t, `journalctl -u agent | grep "job ended" | grep "$1"; nft list ruleset | grep 4515`, job)
		node.PowerOff(t)
		node.PowerOn(t)
		undone(t, job, restored...)
	})
}
