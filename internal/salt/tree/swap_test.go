package tree

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestALinkThatAppearsAfterTheLookupDoesNotLeadOut(t *testing.T) {
	states, outside := t.TempDir(), t.TempDir()
	ours := strings.Repeat("x", smallFile) // too large to be read during the lookup
	err := errors.Join(os.Mkdir(states+"/app", 0o755),
		os.WriteFile(states+"/app/conf", []byte(ours), 0o600), os.WriteFile(outside+"/conf", []byte("private"), 0o644))
	if err != nil {
		t.Fatal(err)
	}
	opened, err := Open(Options{States: []string{states}})
	if err != nil {
		t.Fatal(err)
	}
	file, err := opened.States.File("app/conf")
	if err != nil {
		t.Fatal(err)
	}
	if text, err := file.Text(); text != ours || file.Size != smallFile || file.Mode != 0o600 || err != nil {
		t.Fatalf("%+v holds %q, %v", file, text, err)
	}
	if err := errors.Join(os.RemoveAll(states+"/app"), os.Symlink(outside, states+"/app")); err != nil {
		t.Fatal(err)
	}
	if text, err := file.Text(); err == nil {
		t.Errorf("read %q", text)
	}
	if _, err := opened.States.File("app/conf"); err == nil {
		t.Error("a second lookup left the tree")
	}
}
