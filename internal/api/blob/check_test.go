package blob

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"kmaster/test/must"
)

// remembered returns a stored blob once Check has no need to read it any more.
func remembered(t *testing.T, s *Store, text string) string {
	t.Helper()
	hash := must.Get(s.Put([]byte(text)))
	for deadline := time.Now().Add(10 * time.Second); s.verified.changed[keyOf(hash)] == 0; time.Sleep(time.Millisecond) {
		if !s.Check(hash) || time.Now().After(deadline) {
			t.Fatalf("%q is not remembered as whole", text)
		}
	}
	return hash
}

func TestCheckSeesAChangeThatKeepsTheSizeAndTheModificationTime(t *testing.T) {
	s := must.Get(Open(t.TempDir(), Durable))
	hash := remembered(t, s, "whole")
	path := filepath.Join(s.dir, hash)
	before := must.Get(os.Stat(path)).ModTime()
	if os.WriteFile(path, []byte("WHOLE"), 0o600) != nil || os.Chtimes(path, before, before) != nil {
		t.Fatal("cannot damage the blob")
	}
	if s.Check(hash) {
		t.Error("the damage was not seen")
	}
}

func TestDamageToOneBlobHasAllReadAgain(t *testing.T) {
	s := must.Get(Open(t.TempDir(), Durable))
	first := remembered(t, s, "first")
	remembered(t, s, "second")
	if err := os.Truncate(filepath.Join(s.dir, first), 1); err != nil {
		t.Fatal(err)
	}
	if s.Intact(first) || len(s.verified.changed) > 0 {
		t.Errorf("%d blobs are still taken on trust", len(s.verified.changed))
	}
}
