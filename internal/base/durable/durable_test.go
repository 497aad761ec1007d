package durable

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAFailedWriteLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	occupied := filepath.Join(dir, "folder")
	if err := errors.Join(os.Mkdir(occupied, 0o755), WriteFile(filepath.Join(occupied, "key"), []byte("x"), 0o640)); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(filepath.Join(occupied, "key")); err != nil || info.Mode() != 0o640 {
		t.Errorf("%v, %v", info, err)
	}
	err := WriteFile(occupied, []byte("x"), 0o600)
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 {
		t.Errorf("%v, %v", err, entries)
	}
}

func TestALockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	held, err := TryLock(path)
	if err != nil {
		t.Fatal(err)
	}
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Lock(brief, path); !errors.Is(err, ErrLocked) {
		t.Fatalf("second holder: %v", err)
	}
	time.AfterFunc(10*time.Millisecond, func() { held.Close() })
	next, err := Lock(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	next.Close()
}
