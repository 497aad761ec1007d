package service_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestFunctionsListUnits(t *testing.T) {
	n := statetest.Staged(t, "")
	n.Seed(map[string]string{
		"usr/lib/systemd/system/cron.service": "0644 ", "usr/lib/systemd/system/user.slice": "0644 ", "etc/systemd/system/a.timer": "0644 ",
		"etc/init.d/cron": "0755 ", "etc/init.d/old": "0755 ", "etc/init.d/README": "0644 ",
	})
	n.Answers(map[string]string{"service.get_all()": "['a.timer', 'cron', 'old']"})

	n = statetest.New(t, "")
	n.Program("systemctl", `printf '%s\n' 'b.service loaded active running B' 'a.socket loaded active listening running' 'init.scope loaded active running I' 'c.path static -'`)
	n.Answers(map[string]string{"service.get_running()": "['b']", "service.get_static()": "['c.path']"})
}
