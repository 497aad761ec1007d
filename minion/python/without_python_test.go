package python_test

import (
	"os"
	"path/filepath"
	"testing"

	"kmaster/test/statetest"
)

func TestANodeWithNoPythonSaysSo(t *testing.T) {
	const advice = "this node has no no-such-python: install Python 3, or name an interpreter in the minion's python setting"
	for _, c := range []struct{ sls, file, text, want string }{
		{"{{ salt['a.b']() }}", "_modules/a.py", "def b(): pass", "a.b needs Python for states/_modules/a.py, and " + advice},
		{"x: a.b", "_states/a.py", "def b(name): pass", "a.b needs Python, and " + advice},
		{"x: test.nop", "_grains/a.py", "def b(): pass", "_grains need Python, and " + advice},
		{"include: [a]", "a.sls", "#!py\n", "states/a.sls: this file is Python, and " + advice},
		{"x: zfs.present", "_states/a.py", "", "the state function zfs.present is not supported"},
	} {
		node := statetest.New(t, c.sls)
		node.Job.Python = "no-such-python"
		node.Put(c.file, c.text)
		node.Refuses(c.want)
	}
}

func TestPythonStartsOnlyWhenItIsNeeded(t *testing.T) {
	node := statetest.New(t, "$DIR/a: {file.managed: [contents: {{ salt['grains.get']('id') }}]}")
	node.Put("_modules/grains.py", "def other(): pass")
	node.Put("_states/file.py", "def other(name): pass")
	node.Job.Python = filepath.Join(t.TempDir(), "python")
	if err := os.WriteFile(node.Job.Python, []byte(node.Expand("#!/bin/sh\ntouch $DIR/started\necho broken\nexit 3\n")), 0o755); err != nil {
		t.Fatal(err)
	}
	node.Converges()
	node.ExpectFiles(map[string]string{"a": "0644 node1\n"})

	node.Put("main.sls", "x: file.other")
	if comment := node.Apply("failed x").States[0].Comment; comment != node.Job.Python+" ended unexpectedly (exit status 3)\nbroken" {
		t.Errorf("got %q", comment)
	}
}
