//go:build lab

package modules_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/lab"
)

// watchedNode is a node with a script that prints all that a dry run must leave alone.
type watchedNode struct {
	*lab.Node
	snapshot string
}

func bootWatchedNode(t *testing.T, l *lab.Lab, packages, snapshot string) watchedNode {
	n := watchedNode{l.Boot(t, "n1"), snapshot}
	n.Install(t, l.Build(t, "kminion"))
	n.Run(t, `apt-get -qq update; DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends `+packages)
	return n
}

// apply returns the states, and the whole report.
func (n watchedNode) apply(t *testing.T, sls, flags, want string) ([]report.State, string) {
	t.Helper()
	n.WriteFile(t, "/root/states/main.sls", sls, 0o600)
	text := n.Run(t, `kminion apply main --states /root/states -o json `+flags+` 2>/root/errors || true`)
	var job struct {
		Nodes map[string]struct{ States []report.State }
	}
	if err := json.Unmarshal([]byte(text), &job); err != nil {
		t.Fatalf("%v: %s\n%s", err, text, n.Run(t, `cat /root/errors`))
	}
	var statuses []string
	for _, s := range job.Nodes[n.Name].States {
		statuses = append(statuses, string(s.Status))
	}
	if got := strings.Join(statuses, " "); got != want {
		t.Fatalf("with %q got %s, want %s\n%s", flags, got, want, text)
	}
	return job.Nodes[n.Name].States, text
}

// changes checks that the dry run changes nothing, and lists what the apply then does.
func (n watchedNode) changes(t *testing.T, sls, want string) string {
	t.Helper()
	before := n.Run(t, n.snapshot)
	planned, _ := n.apply(t, sls, "--dry-run", want)
	n.prints(t, n.snapshot, before)
	applied, text := n.apply(t, sls, "", want)
	for i, s := range applied {
		if len(s.Changes)+len(planned[i].Changes) > 0 && !reflect.DeepEqual(s.Changes, planned[i].Changes) {
			t.Errorf("%s: planned %v, applied %v", s.ID, planned[i].Changes, s.Changes)
		}
	}
	return text
}

// Converges is changes, and then an apply that is empty.
func (n watchedNode) Converges(t *testing.T, sls, want string) string {
	t.Helper()
	text := n.changes(t, sls, want)
	n.apply(t, sls, "", strings.ReplaceAll(want, "changed", "ok"))
	return text
}

func (n watchedNode) fails(t *testing.T, sls, flags, want string) {
	t.Helper()
	if states, _ := n.apply(t, sls, flags, "failed"); !strings.Contains(states[0].Comment, want) {
		t.Errorf("got %q, want %q", states[0].Comment, want)
	}
}

func (n watchedNode) prints(t *testing.T, script, want string) {
	t.Helper()
	if got := n.Run(t, script); strings.Join(strings.Fields(got), " ") != strings.Join(strings.Fields(want), " ") {
		t.Errorf("%s printed\n%s\nwant\n%s", script, got, want)
	}
}

// answers checks Jinja expressions.
func (n watchedNode) answers(t *testing.T, calls map[string]string) {
	t.Helper()
	for call, want := range calls {
		if states, _ := n.apply(t, `x: {test.nop: [name: "<{{ salt.`+call+` }}>"]}`, "", "ok"); states[0].Name != "<"+want+">" {
			t.Errorf("%s: got %s, want %s", call, states[0].Name, want)
		}
	}
}
