//go:build lab

package modules_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/lab"
)

// toolNode is a node with kminion and some packages. Every password in its tests has "s3cret" in it.
type toolNode struct {
	*lab.Node
	lab       *lab.Lab
	variables string // for kminion
}

func bootToolNode(t *testing.T, name, packages string) toolNode {
	l := lab.New(t)
	n := toolNode{Node: l.Boot(t, name), lab: l}
	n.Install(t, l.Build(t, "kminion"))
	n.Run(t, "useradd -m app; apt-get -qq update; DEBIAN_FRONTEND=noninteractive apt-get -qq -y install --no-install-recommends "+packages)
	return n
}

// run expects the states to end with the given statuses, of which a single one stands for all. It returns all that they say.
func (n toolNode) run(t *testing.T, sls, flags, want string) string {
	t.Helper()
	n.WriteFile(t, "/root/states/main.sls", sls+"\n", 0o600)
	text, failure := n.Try(n.variables + " kminion apply main --states /root/states -o json " + flags)
	var job struct{ Nodes map[string]report.Node }
	if err := json.Unmarshal([]byte(text), &job); err != nil {
		t.Fatalf("%v\n%v", err, failure)
	}
	result, wanted := job.Nodes[n.Name], strings.Fields(want)
	said, asWanted := fmt.Sprintln(result.Errors, result.Warnings), len(result.States) >= len(wanted) && len(result.Warnings) == 0
	for i, s := range result.States {
		said += fmt.Sprintf("%s %s: %s %v\n", s.Status, s.ID, s.Comment, s.Changes)
		asWanted = asWanted && string(s.Status) == wanted[min(i, len(wanted)-1)]
	}
	if !asWanted || strings.Contains(text, "s3cret") {
		t.Errorf("kminion apply %s: want %s, and no password, in\n%s", flags, want, said)
	}
	return said
}

// Converges checks the dry run's statuses, that it leaves what a probe prints, that the apply makes that as wanted,
// and that a second apply is empty.
func (n toolNode) Converges(t *testing.T, sls, planned, probe, prints string) {
	t.Helper()
	before := n.probe(probe)
	if n.run(t, sls, "--dry-run", planned); n.probe(probe) != before {
		t.Errorf("the dry run changed the node:\n%s", sls)
	}
	n.run(t, sls, "", strings.ReplaceAll(planned, "unknown", "changed"))
	if got := n.probe(probe); got != prints {
		t.Errorf("%s\nprinted %q, want %q", probe, got, prints)
	}
	n.run(t, sls, "", "ok")
}

// probe returns a script's output with single spaces, however it ends.
func (n toolNode) probe(script string) string {
	output, _ := n.Try("{\n" + script + "\n} 2>/dev/null || true")
	return strings.Join(strings.Fields(output), " ")
}

func (n toolNode) fails(t *testing.T, sls, text string) {
	t.Helper()
	if said := n.run(t, sls, "", "failed"); !strings.Contains(said, text) {
		t.Errorf("want %q in\n%s", text, said)
	}
}

// gives checks what a call gives in a template.
func (n toolNode) gives(t *testing.T, call, want string) {
	t.Helper()
	if said := n.run(t, "x: {test.show_notification: [text: {{ ('<' ~ salt."+call+" ~ '>') | tojson }}]}", "--dry-run", "ok"); !strings.Contains(said, "<"+want+">") {
		t.Errorf("%s: want %s in %s", call, want, said)
	}
}
