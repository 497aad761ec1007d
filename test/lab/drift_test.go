//go:build lab

package lab_test

import (
	"testing"
	"time"
)

const keptService = `
config: {file.managed: [name: /etc/web.conf, contents: good]}
web: {service.running: [enable: true, init_delay: 0, watch: [config]]}
other: service.dead
once: {cmd.run: [name: echo run >>/root/runs, require_in: [web]]}
`

func TestDriftOfServicesIsReportedAndRepaired(t *testing.T) {
	a := bootAgent(t)
	a.sh(t, `daemon web 'ExecStartPre=sh -c "cat /etc/web.conf >>/root/read"'; daemon other`)
	a.write(t, keptService)
	a.WriteFile(t, "/root/states/top.sls", "base: {'*': [main]}", 0o600)
	a.sh(t, asAdmin+`apply `+selfTree)
	after := func(edit, condition string) {
		t.Helper()
		a.sh(t, edit)
		began := time.Now()
		a.Await(t, condition)
		t.Logf("%s after: %s", time.Since(began).Round(time.Millisecond), edit)
	}
	const drift, clean = asAdmin + `drift -o json >/root/drift; grep -q `, asAdmin + `drift --exit-code`

	after(`systemctl stop web`, drift+`'Start web' /root/drift`)
	after(`systemctl start web`, clean)
	after(`echo bad >/etc/web.conf`, drift+`'"id": "config"' /root/drift`)
	a.prints(t, `grep -c '"id"' /root/drift; : >/root/read`, "1") // the service merely follows

	after(`sed -i 's/kminion run/& --drift repair/' /etc/systemd/system/agent.service; systemctl daemon-reload; systemctl restart agent`,
		`grep -q good /root/read && `+clean)
	after(`echo bad >/etc/web.conf`, `test $(wc -l </root/read) = 2 && `+clean)
	after(`systemctl stop web`, `systemctl is-active web && `+clean)
	after(`systemctl disable web`, `systemctl is-enabled web && `+clean)
	after(`systemctl daemon-reexec; systemctl start other`, `test $(systemctl is-active other) = inactive && `+clean)
	after(`systemctl stop kmaster; systemctl start other`, `test $(systemctl is-active other) = inactive`)
	a.prints(t, `cat /root/read /root/runs`, "good good good run")
}
