package file_test

import (
	"io/fs"
	"os"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/statetest"
)

func TestANamedPipe(t *testing.T) {
	node := statetest.Undoable(t, "x: {file.mknod: [name: $DIR/p, ntype: p, mode: 660]}\ny: {file.mknod: [name: $DIR/p, ntype: p, mode: 660]}")
	node.DryRun("changed x", "ok y")
	node.Apply("changed x", "ok y")
	if info, err := os.Lstat(node.Dir + "/p"); err != nil || info.Mode() != fs.ModeNamedPipe|0o660 {
		t.Fatalf("got %v, %v", info, err)
	}
	statetest.Undo(t, node, report.NodeRolledBack)
	node.ExpectFiles(nil)
}

func TestMknodRefuses(t *testing.T) {
	for arguments, want := range map[string]string{
		"name: $DIR, ntype: p":                "not a named pipe",
		"name: $DIR/p, ntype: s":              "want p, c or b",
		"name: $DIR/p, ntype: c, major: 5000": "want 0 to 4095",
		"name: $DIR/d/p, ntype: p":            "does not exist",
	} {
		statetest.New(t, "x: {file.mknod: ["+arguments+"]}").Refuses(want)
	}
}
