//go:build lab

// Package packages installs what `make dist` writes on bare lab nodes, by the commands in the docs.
package packages

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kmaster/test/lab"
)

// block is a page's `sh` code block, and the `text` block after it, if there is one.
type block struct{ script, output string }

func blocksOf(t *testing.T, page string) []block {
	t.Helper()
	var blocks []block
	for _, match := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(read(t, "../../../docs/"+page), -1) {
		switch last := len(blocks) - 1; {
		case match[1] == "sh":
			blocks = append(blocks, block{script: match[2]})
		case match[1] == "text" && last >= 0 && blocks[last].output == "":
			blocks[last].output = match[2]
		default:
			t.Fatalf("%s has a block that is neither commands nor their output:\n%s", page, match[0])
		}
	}
	return blocks
}

// documented returns the commands of install.md that include the given text.
func documented(t *testing.T, text string) string {
	t.Helper()
	blocks := blocksOf(t, "install.md")
	at := slices.IndexFunc(blocks, func(b block) bool { return strings.Contains(b.script, text) })
	if at < 0 {
		t.Fatalf("no block of install.md has %q", text)
	}
	return blocks[at].script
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
