//go:build lab

// Package packages installs what `make dist` writes on bare lab nodes, by the commands in the docs.
package packages

import (
	"os"
	"slices"
	"strings"
	"testing"

	"kmaster/test/lab"
	"kmaster/test/lab/guide"
)

const docs = "../../../docs/"

// documented returns the commands of install.md that include the given text.
func documented(t *testing.T, text string) string {
	t.Helper()
	blocks := guide.Blocks(t, docs+"install.md")
	at := slices.IndexFunc(blocks, func(b guide.Block) bool { return strings.Contains(b.Script, text) })
	if at < 0 {
		t.Fatalf("no block of install.md has %q", text)
	}
	return blocks[at].Script
}

// boot starts a bare node, whose journal is shown if the test fails.
func boot(t *testing.T, l *lab.Lab, name string) *lab.Node {
	t.Helper()
	node := l.Boot(t, name)
	t.Cleanup(func() {
		if t.Failed() {
			journal, _ := node.Try(`journalctl --no-pager -n 30 -u kmaster -u kminion | cut -c-300`)
			t.Logf("the journal of %s:\n%s", name, journal)
		}
	})
	return node
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func prints(t *testing.T, node *lab.Node, script, want string) {
	t.Helper()
	if got := strings.Join(strings.Fields(node.Run(t, script)), " "); got != want {
		t.Errorf("on %s, %s\nprinted %q, want %q", node.Name, script, got, want)
	}
}
