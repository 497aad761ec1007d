//go:build lab

// Package bundles tests the shipped tree on lab nodes, through the programs that users run.
package bundles

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/lab"
	"kmaster/test/must"
)

// fleet is a kmaster server on a node of its own, with the tree that `kmaster init` wrote there.
type fleet struct {
	lab     *lab.Lab
	server  *lab.Node
	kminion string
}

const treeDir = "/root/tree"

func startFleet(t *testing.T) *fleet {
	t.Helper()
	l := lab.New(t)
	f := &fleet{lab: l, server: l.Boot(t, "kmaster"), kminion: l.Build(t, "kminion")}
	f.server.Install(t, l.Build(t, "kmaster"))
	startUnit(t, f.server, "kmaster", "kmaster serve --data-dir /var/lib/kmaster --listen "+f.address())
	f.server.Run(t, `kmaster init "$1"`, treeDir)
	must.EventuallySucceed(t, "the master serves", func() error {
		_, err := f.kmaster("nodes", "list")
		return err
	})
	return f
}

func (f *fleet) address() string { return f.server.Address + ":4515" }

func (f *fleet) kmaster(args ...string) (string, error) {
	return f.server.Try(`cd "$1"; exec kmaster --config /var/lib/kmaster/admin.yaml "${@:2}"`, append([]string{treeDir}, args...)...)
}

// enrol boots a bare node, starts kminion on it with a token made with the given flags, and waits until it answers.
func (f *fleet) enrol(t *testing.T, name string, tokenFlags ...string) *lab.Node {
	t.Helper()
	token, err := f.kmaster(append([]string{"token", "create"}, tokenFlags...)...)
	must.Succeed(t, err)
	node := f.lab.Boot(t, name)
	node.Run(t, testdata(t, "prepare.sh"))
	node.Install(t, f.kminion)
	startUnit(t, node, "kminion",
		fmt.Sprintf("kminion run --master %s --token %s --id %s --data-dir /var/lib/kminion", f.address(), token, name))
	f.awaitMinion(t, name)
	return node
}

func (f *fleet) awaitMinion(t *testing.T, name string) {
	t.Helper()
	must.EventuallySucceed(t, name+" answers", func() error {
		_, err := f.kmaster("ping", "--target", name)
		return err
	})
}

// addPillar puts one more file at the end of the pillar's top file.
func (f *fleet) addPillar(t *testing.T, name, text string) {
	t.Helper()
	f.server.WriteFile(t, treeDir+"/pillar/"+name+".sls", text, 0o600)
	f.server.Run(t, `echo "    - $1" >>"$2/pillar/top.sls"`, name, treeDir)
}

// outcome is the part of an apply's report that the tests read.
type outcome struct {
	Nodes map[string]report.Node `json:"nodes"`
}

func (f *fleet) apply(t *testing.T, args ...string) outcome {
	t.Helper()
	text, err := f.kmaster(append([]string{"apply", "-o", "json"}, args...)...)
	must.Succeed(t, err)
	var o outcome
	must.Succeed(t, json.Unmarshal([]byte(text), &o))
	for name, node := range o.Nodes {
		if len(node.States) == 0 || len(node.Warnings) > 0 {
			t.Fatalf("%s ran %d states, with the warnings %v", name, len(node.States), node.Warnings)
		}
	}
	return o
}

// notOK lists, as "node id status", every state that was not already as it should be.
func (o outcome) notOK() []string {
	var lines []string
	for name, node := range o.Nodes {
		for _, state := range node.States {
			if state.Status != report.OK {
				lines = append(lines, fmt.Sprint(name, " ", state.ID, " ", state.Status))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func startUnit(t *testing.T, node *lab.Node, name, command string) {
	t.Helper()
	node.WriteFile(t, "/etc/systemd/system/"+name+".service", "[Service]\nExecStart="+command+"\n[Install]\nWantedBy=multi-user.target\n", 0o600)
	node.Run(t, `systemctl enable --now "$1"`, name)
	t.Cleanup(func() {
		if t.Failed() {
			journal, _ := node.Try(`journalctl --no-pager -n 30 | cut -c-300`)
			t.Logf("the journal of %s:\n%s", node.Name, journal)
		}
	})
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must.Succeed(t, err)
	return string(data)
}

func prints(t *testing.T, node *lab.Node, script, want string) {
	t.Helper()
	if got := node.Run(t, script); got != want {
		t.Errorf("on %s, %s\nprinted %q, want %q", node.Name, script, got, want)
	}
}
