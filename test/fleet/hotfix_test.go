package fleet

import (
	"strings"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
)

func TestAFleetChangeSkipsTheFileThatAnotherSLSHasFixed(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.watching("n1", "repair")
	tree := files{
		"top.sls.yaml": "base: {'*': [firewall]}\non_fleet_change: [firewall]",
		"states/firewall.sls": `
rules: {file.managed: [name: /rules, contents: open]}
peers: {file.managed: [name: /peers, contents: "{{ salt['mine.get']('*', 'kmaster.node') | length }} nodes", require: [rules]]}`,
	}
	c.apply(tree).want(t, statuses{"n1": report.NodeChanged})
	tree["states/urgent.sls"] = "close: {file.managed: [name: /rules, contents: closed]}"
	fix := c.run(client.Spec{Kind: client.Apply, Revision: c.upload(tree), SLS: []string{"urgent"}})
	fix.want(t, statuses{"n1": report.NodeChanged})
	n.stop()
	n.start()

	c.staged("n2")
	n.awaitFile("peers", "2 nodes\n")
	result := c.await(c.jobsOf("kmaster:fleet-change")[0].ID).nodes["n1"]
	if n.file("rules") != "closed\n" || result.Status != report.NodeChanged || !strings.Contains(result.Warnings.Error(), fix.ID) {
		t.Errorf("the rules are %q after %+v", n.file("rules"), result)
	}
}
