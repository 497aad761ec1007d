package converge_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

// damages are ways to spoil a file of lines.
var damages = map[string]func(text string) string{
	"emptied":        func(string) string { return "" },
	"cut in half":    func(text string) string { return text[:len(text)/2] },
	"cut at a line":  func(text string) string { return text[:strings.LastIndex(text[:len(text)-1], "\n")+1] },
	"a wrong letter": func(text string) string { return strings.Replace(text, "conf", "cone", 1) },
	"zeroed":         func(text string) string { return strings.Repeat("\x00", len(text)) },
}

func spoil(t *testing.T, path string, damage func(string) string) {
	data, err := os.ReadFile(path)
	must.Succeed(t, err)
	must.Succeed(t, os.WriteFile(path, []byte(damage(string(data))), 0o600))
}

func withPendingReload(t *testing.T) *statetest.Node {
	node := statetest.New(t, statetest.ReloadingBy("wait", "watch"))
	node.Seed(map[string]string{"broken": "0644 "})
	node.Apply("changed conf", "failed reload")
	must.Succeed(t, os.Remove(filepath.Join(node.Dir, "broken")))
	return node
}

func TestADamagedJournalOrLedgerIsNamedWithTheRemedy(t *testing.T) {
	for _, file := range []string{"journal", "ledger"} {
		for name, damage := range damages {
			t.Run(file+" "+name, func(t *testing.T) {
				node := withPendingReload(t)
				path := filepath.Join(node.Job.DataDir, file)
				spoil(t, path, damage)
				node.Refuses(path + " is damaged")
				node.Refuses("remove")
				must.Succeed(t, os.Remove(path))
				node.Apply("ok conf", map[string]string{"journal": "ok reload", "ledger": "changed reload"}[file])
			})
		}
	}
}

func TestWhatACrashOrTheLastReleaseLeftIsNoDamage(t *testing.T) {
	torn := func(text string) string { return text + `{"paid":{"modu` }
	old := func(text string) string { _, rest, _ := strings.Cut(text, ","); return "{" + rest }
	for _, change := range []func(string) string{torn, old, func(text string) string { return torn(old(text)) }} {
		node := withPendingReload(t)
		spoil(t, filepath.Join(node.Job.DataDir, "journal"), change)
		spoil(t, filepath.Join(node.Job.DataDir, "ledger"), change)
		if result := node.Apply("ok conf", "changed reload"); len(result.Warnings) > 0 {
			t.Error(result.Warnings)
		}
	}
}

func TestAnUndoWithADamagedLogFails(t *testing.T) {
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			node := statetest.Undoable(t, "conf: {file.managed: [name: $DIR/conf, contents: new]}")
			node.Apply("changed conf")
			dir, err := node.Job.UndoRecord()
			must.Succeed(t, err)
			spoil(t, filepath.Join(dir, "log"), damage)
			statetest.Undo(t, node, report.NodeFailed, filepath.Join(dir, "log")+" is damaged", "apply the revision")
		})
	}
}
