package fleet

import (
	"strings"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/arguments"
	"kmaster/test/must"
)

func callOfWords(function string, words ...string) client.Spec {
	args, keywords := arguments.FromWords(words)
	return client.Spec{Kind: client.Call, Call: must.Get(wire.NewCall(function, args, keywords))}
}

func TestRepairLeavesWhatACallsStatesHaveChanged(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.watching("n1", "repair")
	tree := oneSLS(`conf: {file.managed: [name: /conf, contents: "{{ pillar.get('word', 'good') }}"]}`)
	tree["states/other.sls"] = "conf: {file.managed: [name: /conf, contents: hotfix]}"
	for _, call := range []client.Spec{
		callOfWords("state.single", "file.managed", "/conf", "contents=hotfix"),
		callOfWords("state.sls_id", "conf", "other"),
		callOfWords("state.sls_id", "conf", "main", "pillar={word: hotfix}"),
	} {
		c.apply(tree).want(t, statuses{"n1": report.NodeChanged})
		job := c.run(call)
		job.want(t, statuses{"n1": report.NodeChanged})
		must.Equal(t, "the hold names the job", strings.Contains(n.awaitDrifted("conf").Held, job.ID), true)
		must.Equal(t, "the file", n.file("conf"), "hotfix\n")
	}
}

func TestACallThatRepairWouldNotTakeBackHoldsNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.watching("n1", "repair")
	c.apply(oneSLS("conf: {file.managed: [name: /conf, contents: good]}\nacts: test.succeed_with_changes"))
	for _, call := range []client.Spec{
		callOfWords("state.single", "file.managed", "/conf", "contents=good"),
		callOfWords("state.single", "file.managed", "/conf", "contents=other", "test=True"),
		callOfWords("state.sls_id", "acts", "main"),
		callOfWords("state.sls_id", "none", "main"),
		callOfWords("file.remove", "/conf"),
	} {
		c.run(call)
		n.spoil("conf")
		n.awaitFile("conf", "good\n")
		c.apply(oneSLS("conf: {file.managed: [name: /conf, contents: good]}\nacts: test.succeed_with_changes")) // ends the count of repairs
	}
}

func TestAFleetChangeSkipsOnlyWhatACallHasSetDifferently(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.watching("n1", "report")
	c.apply(files{
		"top.sls.yaml": "base: {'*': [firewall]}\non_fleet_change: [firewall]",
		"states/firewall.sls": `
rules: {file.managed: [name: /rules, contents: open]}
peers: {file.managed: [name: /peers, contents: "{{ salt['mine.get']('*', 'kmaster.node') | length }} nodes"]}`,
	})
	n.spoil("peers")
	c.run(callOfWords("state.sls_id", "peers", "firewall")).want(t, statuses{"n1": report.NodeChanged})
	c.run(callOfWords("state.single", "file.managed", "/rules", "contents=closed")).want(t, statuses{"n1": report.NodeChanged})

	c.staged("n2")
	n.awaitFile("peers", "2 nodes\n")
	result := c.await(c.jobsOf("kmaster:fleet-change")[0].ID).nodes["n1"]
	if n.file("rules") != "closed\n" || !strings.Contains(result.Warnings.Error(), "take back a call") {
		t.Errorf("the rules are %q after %+v", n.file("rules"), result)
	}
}
