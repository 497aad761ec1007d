//go:build lab

package modules_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/lab"
)

// databaseNode is a node with kminion and one server. Every password in its tests has "s3cret" in it.
type databaseNode struct {
	*lab.Node
	helpers   string // begins every script
	catalogue string // a script that prints all that the states can change
}

// noSettings is not empty, since kminion runs nothing on a node that has lost its whole pillar.
const noSettings = "role: database"

// bootDatabaseNode checks that states are unknown before a package is installed, and then installs it.
func bootDatabaseNode(t *testing.T, name, pkg, state string) databaseNode {
	l := lab.New(t)
	n := databaseNode{Node: l.Boot(t, name)}
	n.Install(t, l.Build(t, "kminion"))
	n.Run(t, "apt-get -qq update; echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/lab")
	n.pillar(t, noSettings)
	n.refuses(t, state, "installed")
	n.write(t, "server: {pkg.installed: [name: "+pkg+"]}\n"+state)
	n.run(t, "--dry-run", "changed unknown")
	n.run(t, "", "changed changed")
	return n
}

func (n databaseNode) write(t *testing.T, sls string) {
	t.Helper()
	n.WriteFile(t, "/root/states/main.sls", sls+"\n", 0o600)
}

func (n databaseNode) pillar(t *testing.T, text string) {
	t.Helper()
	n.WriteFile(t, "/root/pillar/top.sls", "base: {'*': [main]}\n", 0o600)
	n.WriteFile(t, "/root/pillar/main.sls", text+"\n", 0o600)
}

func (n databaseNode) sh(t *testing.T, script string) string {
	t.Helper()
	return n.Run(t, "cd /\n"+n.helpers+"\n"+script)
}

// prints compares a script's output, with single spaces.
func (n databaseNode) prints(t *testing.T, script, want string) {
	t.Helper()
	if got := strings.Join(strings.Fields(n.sh(t, script)), " "); got != want {
		t.Errorf("%s\nprinted %q, want %q", script, got, want)
	}
}

// run expects the states to end with the given statuses, of which a single one stands for all.
func (n databaseNode) run(t *testing.T, flags, want string) []report.State {
	t.Helper()
	text, failure := n.Try("kminion apply main --states /root/states --pillar /root/pillar -o json " + flags)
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
		t.Fatalf("kminion apply %s: want %s, and no password, in\n%s", flags, want, said)
	}
	return result.States
}

// Converges checks that the dry run changes nothing and is true, and that a second apply is empty.
func (n databaseNode) Converges(t *testing.T, sls, want string) {
	t.Helper()
	n.write(t, sls)
	before := n.sh(t, n.catalogue)
	planned := n.run(t, "--dry-run", want)
	if n.sh(t, n.catalogue) != before {
		t.Error("the dry run changed the server")
	}
	for i, s := range n.run(t, "", strings.ReplaceAll(want, "unknown", "changed")) {
		if planned[i].Status != report.Unknown && (!reflect.DeepEqual(s.Changes, planned[i].Changes) || s.Comment != planned[i].Comment) {
			t.Errorf("%s: planned %s %v, applied %s %v", s.ID, planned[i].Comment, planned[i].Changes, s.Comment, s.Changes)
		}
	}
	after := n.sh(t, n.catalogue)
	if n.run(t, "", "ok"); n.sh(t, n.catalogue) != after {
		t.Error("the second apply changed the server")
	}
}

// refuses checks that every state fails with a text, in the dry run too.
func (n databaseNode) refuses(t *testing.T, sls, text string) {
	t.Helper()
	n.write(t, sls)
	for _, flags := range []string{"--dry-run", ""} {
		for _, s := range n.run(t, flags, "failed") {
			if !strings.Contains(s.Comment, text) {
				t.Errorf("%s: want %q in: %s", s.ID, text, s.Comment)
			}
		}
	}
}

// answers checks what calls give in a template.
func (n databaseNode) answers(t *testing.T, calls map[string]string) {
	t.Helper()
	var sls strings.Builder
	for call := range calls {
		fmt.Fprintf(&sls, "%q: {test.show_notification: [text: {{ salt.%s | string | tojson }}]}\n", call, call)
	}
	n.write(t, sls.String())
	for _, s := range n.run(t, "--dry-run", "ok") {
		if want := cmp.Or(calls[s.ID], "an answer to a known call"); s.Comment != want {
			t.Errorf("%s: got %s, want %s", s.ID, s.Comment, want)
		}
	}
}

// watchArguments notes the arguments of each call of a program, and checks at the end that none has a password.
func (n databaseNode) watchArguments(t *testing.T, program string) {
	n.WriteFile(t, "/usr/local/sbin/"+program, "#!/bin/sh\necho \"$*\" >>/var/tmp/arguments\nexec "+
		strings.TrimSpace(n.Run(t, "command -v "+program))+" \"$@\"\n", 0o755)
	n.Run(t, "install -m 666 /dev/null /var/tmp/arguments")
	t.Cleanup(func() {
		if noted := n.Run(t, "cat /var/tmp/arguments"); noted == "" || strings.Contains(noted, "s3cret") {
			t.Errorf("the arguments of %s:\n%s", program, noted)
		}
	})
}
