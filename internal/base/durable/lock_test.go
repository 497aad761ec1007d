package durable

import (
	"path/filepath"
	"syscall"
	"testing"
)

func TestALockIsReleasedWhileAChildStillSharesItsDescriptor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	lock, err := TryLock(path)
	if err != nil {
		t.Fatal(err)
	}
	inherited, err := syscall.Dup(int(lock.(heldLock).file.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(inherited)
	if err := lock.Close(); err != nil {
		t.Fatal(err)
	}
	if lock, err = TryLock(path); err != nil {
		t.Fatal(err)
	}
	lock.Close()
}
