package tree

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAWalkTakesTheLastFileThatFitsAndRefusesTheNext(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	states, err := openFolder("--states", dir)
	if err != nil {
		t.Fatal(err)
	}
	w := walker{folder: states, files: make([]File, MaxFiles-1)}
	if err := w.visit("."); err != nil || len(w.files) != MaxFiles {
		t.Fatalf("%d files, %v", len(w.files), err)
	}
	if err := w.visit("."); err == nil || !strings.Contains(err.Error(), "limit of 100000 files") {
		t.Errorf("got %v", err)
	}
}
