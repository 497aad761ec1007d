//go:build lab

package lab_test

import (
	"encoding/json"
	"strings"
	"testing"

	"kmaster/test/lab"
)

const (
	selfTree = `--states /root/states -o json`
	asAdmin  = `kmaster --config /var/lib/kmaster/admin.yaml `
	// watchedConfig is a drop-in that only a daemon-reload and a restart put into effect.
	watchedConfig = `
config:
  file.managed:
    - name: /etc/systemd/system/agent.service.d/mark.conf
    - makedirs: True
    - contents: "[Service]\nEnvironment=MARK=VERSION\n"
`
	lastState = `
last:
  cmd.run:
    - name: sleep 1; touch /root/last-VERSION
    - creates: /root/last-VERSION
`
)

// agent is a node that runs a master, and a minion in a unit that is not called kminion.
type agent struct{ subject }

func bootAgent(t *testing.T) agent {
	l := lab.New(t)
	a := agent{subject{Node: l.Boot(t, "self")}}
	a.Install(t, l.Build(t, "kminion"))
	a.Install(t, l.Build(t, "kmaster"))
	a.sh(t, `unit kmaster 'ExecStart=kmaster serve --data-dir /var/lib/kmaster'
		systemctl start kmaster
		until test -f /var/lib/kmaster/admin.yaml; do systemctl is-active kmaster; sleep 0.1; done
		unit agent "ExecStart=kminion run --master 127.0.0.1:4515 --id n1 --token $(`+asAdmin+`token create)" \
			'ExecStartPre=sh -c "echo >>/root/starts"' KillMode=process Restart=on-failure
		systemctl start agent`)
	a.Await(t, asAdmin+`ping`)
	return a
}

func (a agent) put(t *testing.T, version, reaction string) {
	a.write(t, strings.ReplaceAll(watchedConfig+reaction+lastState, "VERSION", version))
}

func (a agent) fleetApply(t *testing.T, flags string) outcome {
	t.Helper()
	var job struct{ Nodes map[string]outcome }
	text := a.sh(t, asAdmin+`apply main --wait 2m `+selfTree+` `+flags+` || true`)
	if err := json.Unmarshal([]byte(text), &job); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return job.Nodes["n1"]
}

// restsAfter checks how often the minion has started since the last check. A job waits for any restart that is due.
func (a agent) restsAfter(t *testing.T, starts, mark string) {
	t.Helper()
	a.sh(t, asAdmin+`exec --wait 2m --target n1 -- true`)
	a.prints(t, `wc -l </root/starts; : >/root/starts; grep -az ^MARK= /proc/$(show agent MainPID)/environ | tr -d '\0' || true`,
		strings.TrimSpace(starts+" "+mark))
}

func TestAJobThatRestartsTheMinionFinishesFirst(t *testing.T) {
	a := bootAgent(t)
	a.restsAfter(t, "1", "")
	const watch = "agent:\n  service.running: [watch: [file: config]]"
	for version, reaction := range map[string]string{
		"watch":  watch,
		"listen": "agent:\n  service.running: [listen: [file: config]]",
		"module": "again:\n  module.run: [service.restart: [agent], onchanges: [file: config]]",
		"cmd":    "systemctl daemon-reload && systemctl restart agent:\n  cmd.run: [onchanges: [file: config]]",
		"cycle":  "down:\n  service.dead: [name: agent, onchanges: [file: config]]\nup:\n  service.running: [name: agent]",
	} {
		t.Run(version, func(t *testing.T) {
			a.put(t, version, reaction)
			preview := a.fleetApply(t, "--dry-run")
			a.prints(t, `wc -l </root/starts`, "0")
			got := a.fleetApply(t, "")
			if got.Status != "changed" || got.statuses() != preview.statuses() {
				t.Errorf("previewed\n%s\nand got\n%s", preview, got)
			}
			preview.says(t, "start comes last")
			got.says(t, "start comes last")
			a.sh(t, `test -f /root/last-`+version)
			a.restsAfter(t, "1", "MARK="+version)
			if again := a.fleetApply(t, ""); again.Status != "ok" {
				t.Errorf("the second apply gave\n%s", again)
			}
			a.restsAfter(t, "0", "MARK="+version)
		})
	}

	t.Run("an exec", func(t *testing.T) {
		a.put(t, "exec", "")
		a.fleetApply(t, "")
		a.sh(t, asAdmin+`exec --target n1 -- systemctl restart agent`)
		a.restsAfter(t, "1", "MARK=exec")
	})

	t.Run("a minion that dies first still does it, once", func(t *testing.T) {
		a.put(t, "crash", watch+"\ncrash:\n  cmd.run: [name: kill -9 $(systemctl show agent -P MainPID)]")
		if got := a.fleetApply(t, ""); got.Status != "interrupted" {
			t.Errorf("got\n%s", got)
		}
		a.restsAfter(t, "2", "MARK=crash") // after the crash, and for the pending restart
	})

	t.Run("a unit that systemd cannot load is not restarted", func(t *testing.T) {
		a.put(t, `broken\nExecStart=/bin/second`, watch)
		if got := a.fleetApply(t, ""); got.Status != "failed" || !strings.Contains(got.String(), "cannot load it") {
			t.Errorf("got\n%s", got)
		}
		a.restsAfter(t, "0", "MARK=crash")
		a.put(t, "mended", watch)
		a.fleetApply(t, "")
		a.restsAfter(t, "1", "MARK=mended")
	})

	t.Run("a restart inside a script interrupts the job", func(t *testing.T) {
		a.put(t, "script", "script:\n  cmd.run: [name: 'systemctl daemon-reload; echo; systemctl restart agent']")
		if got := a.fleetApply(t, ""); got.Status != "interrupted" {
			t.Errorf("got\n%s", got)
		}
		a.restsAfter(t, "1", "MARK=script")
	})

	t.Run("a stop", func(t *testing.T) {
		a.put(t, "stop", "agent:\n  service.dead: []")
		if got := a.fleetApply(t, ""); got.statuses() != "changed changed changed" {
			t.Errorf("got\n%s", got)
		}
		a.Await(t, `test "$(systemctl show agent -P ActiveState)" = inactive`)
		a.sh(t, `systemctl start agent`)
		a.restsAfter(t, "1", "MARK=stop")
	})
}
