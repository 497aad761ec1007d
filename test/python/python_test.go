//go:build python

// Package python runs a tree that has its own Python through the real programs.
package python

import (
	"cmp"
	"os"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

func TestMain(m *testing.M) { harness.Main(m) }

var interpreter = cmp.Or(os.Getenv("TEST_PYTHON"), "python3")

func writeTree(w *harness.Workspace) {
	w.Write("states/top.sls", "base:\n  '*': [main]\n  'rack:r4': [{match: grain}, rack]\n")
	w.Write("states/main.sls", "note: {note.present: [name: "+w.Path("note")+", text: {{ salt['site.greet'](grains.rack) }}]}")
	w.Write("states/rack.sls", "#!py\ndef run(): return {'in the rack': {'test.nop': []}}")
	w.Write("states/_grains/rack.py", "def rack(): return {'rack': 'r4'}")
	w.Write("states/_modules/site.py", "def greet(whom): return 'hello ' + whom")
	w.Write("states/_states/note.py", `
import os
def present(name, text):
    if os.path.exists(name) and open(name).read() == text:
        return dict(name=name, result=True, changes={}, comment='')
    if not __opts__['test']:
        with open(name, 'w') as file: file.write(text)
    return dict(name=name, result=None if __opts__['test'] else True, changes={'text': text}, comment='Write the note')`)
}

func TestAFleetRunsTheTreesPython(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	writeTree(c.Workspace)
	c.StartMinion("a", "--token", c.Token(), "--python", interpreter, "--drift", "repair")
	c.AwaitOnline("a", true)
	c.Kmaster("apply", "--dry-run").Expect(0, "note.present", "Write the note")
	must.Equal(t, "the dry run has written the note", c.Exists("note"), false)
	c.Kmaster("apply").Expect(0, "[no undo]", "these are new: rack")
	c.Kmaster("apply", "-o", "json").Expect(0, "in the rack", `"ran_by": "tree"`)
	c.Kmaster("call", "--target", "G@rack:r4", "site.greet", "you").Expect(0, "hello you")
	c.Kmaster("call", "--target", "a", "site.none").Expect(1, "site.py does not define it")

	c.Kmaster("apply").Expect(0)
	c.Write("note", "drifted")
	must.Eventually(t, "the note is repaired", func() bool { return c.Read("note") == "hello r4" })
}

func TestANodeWithNoMasterHasItsCustomGrainsInTheTopFile(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	writeTree(w)
	run := func(args ...string) harness.Result {
		return w.Run("kminion", append(args, "--data-dir", w.Path("data"), "--python", interpreter)...)
	}
	run("apply", "--verbose").Expect(0, "in the rack")
	must.Equal(t, "the note", w.Read("note"), "hello r4")
	run("call", "site.greet", "whom=you").Expect(0, "hello you")
	run("call", "grains.get", "rack").Expect(0, "r4")
	run("call", "state.single", "note.present", w.Path("other"), "text=x").Expect(0)
	must.Equal(t, "the other note", w.Read("other"), "x")
}
