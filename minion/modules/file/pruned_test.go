package file_test

import (
	"os"
	"testing"
	"time"

	"kmaster/internal/api/report"
	"kmaster/test/statetest"
)

func TestPruned(t *testing.T) {
	node := statetest.Undoable(t, "x: {file.pruned: [name: $DIR/a]}")
	before := map[string]string{"a": "0755/", "a/b": "0700/", "a/b/c": "0755/", "a/d": "0755/", "a/d/f": "0644 x"}
	node.Seed(before)
	node.Apply("failed x")
	node.ExpectFiles(before)
	node.Put("main.sls", "x: {file.pruned: [name: $DIR/a, ignore_errors: true]}")
	node.Apply("changed x")
	statetest.Undo(t, node, report.NodeRolledBack)
	node.ExpectFiles(before)
	node.Converges()
	node.ExpectFiles(map[string]string{"a": "0755/", "a/d": "0755/", "a/d/f": "0644 x"})
	node.Put("main.sls", "$DIR/a/d/f: file.absent\nx: {file.pruned: [name: $DIR/a, recurse: true]}")
	node.Converges()
	node.ExpectFiles(nil)
}

func TestPrunedSparesWhatIsRecent(t *testing.T) {
	node := statetest.New(t, "x: {file.pruned: [name: $DIR, recurse: true, older_than: 2]}")
	node.Seed(map[string]string{"new": "0755/", "old": "0755/"})
	if err := os.Chtimes(node.Dir+"/old", time.Time{}, time.Now().AddDate(0, 0, -3)); err != nil {
		t.Fatal(err)
	}
	node.Converges()
	node.ExpectFiles(map[string]string{"new": "0755/"})
}
