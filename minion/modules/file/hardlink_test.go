package file_test

import (
	"os"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/statetest"
)

func TestHardLink(t *testing.T) {
	node := statetest.New(t, `$DIR/a: {file.managed: [contents: x]}
x: {file.hardlink: [name: $DIR/d/b, target: $DIR/a, makedirs: true, dir_mode: 750]}
y: {file.hardlink: [name: $DIR/c, target: $DIR/a, force: true]}`)
	node.Seed(map[string]string{"c": "0600 mine"})
	node.Converges()
	node.ExpectFiles(map[string]string{"a": "0644 x\n", "c": "0644 x\n", "d": "0750/", "d/b": "0644 x\n"})
	a, _ := os.Stat(node.Dir + "/a")
	if b, _ := os.Stat(node.Dir + "/d/b"); !os.SameFile(a, b) {
		t.Error("they are two files")
	}
}

func TestAHardLinkIsUndone(t *testing.T) {
	node := statetest.Undoable(t, "x: {file.hardlink: [name: $DIR/b, target: $DIR/a]}")
	before := map[string]string{"a": "0644 a", "b": "0600 b"}
	node.Seed(before)
	node.Refuses("force: True")
	node.Put("main.sls", "x: {file.hardlink: [name: $DIR/b, target: $DIR]}")
	node.Refuses("not a regular file")
	node.Put("main.sls", "x: {file.hardlink: [name: $DIR/b, target: $DIR/a, force: true]}")
	node.Apply("changed x")
	statetest.Undo(t, node, report.NodeRolledBack)
	node.ExpectFiles(before)
}
