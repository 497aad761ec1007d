//go:build lab

package modules_test

import "testing"

func TestSupervisord(t *testing.T) {
	n := bootToolNode(t, "supervisord", "supervisor")
	n.Await(t, "supervisorctl pid")
	const states = "supervisorctl status | awk '{print $1, $2}'"
	web := func(seconds, arguments string) string {
		return `conf: {file.managed: [name: /etc/supervisor/conf.d/web.conf, contents: "[program:web]\ncommand=sleep ` + seconds + `"]}
web: {supervisord.running: [watch: [conf]` + arguments + `]}`
	}
	n.Converges(t, web("1001", ""), "changed unknown", states, "web RUNNING")
	n.Converges(t, web("1002", ", update: True"), "changed unknown", "ps -o args= -C sleep", "sleep 1002")
	before := n.probe("supervisorctl pid web")
	if n.Converges(t, web("1003", ""), "changed", states, "web RUNNING"); n.probe("supervisorctl pid web") == before {
		t.Error("the watch restarted nothing")
	}
	n.WriteFile(t, "/etc/supervisor/conf.d/more.conf",
		"[program:pool]\ncommand=sleep 2000\nnumprocs=2\nprocess_name=p%(process_num)s\nautostart=false\n[program:bad]\ncommand=false\nstartretries=0\nstartsecs=20\n", 0o644)
	n.Converges(t, "'pool:*': supervisord.running", "changed", states, "pool:p0 RUNNING pool:p1 RUNNING web RUNNING")
	n.Run(t, "supervisorctl stop pool:p0")
	n.Converges(t, "'pool:': supervisord.dead\nweb: supervisord.dead", "changed", states, "pool:p0 STOPPED pool:p1 STOPPED web STOPPED")
	n.gives(t, "supervisord.status().web.state", "STOPPED")
	n.fails(t, "bad: supervisord.running", "does not stay up")
}
