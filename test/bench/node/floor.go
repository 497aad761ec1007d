package main

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// runFloor does the least that any contender must, on one thread: it reads and hashes each source and its target,
// writes what differs, and then syncs once. It parses nothing.
func runFloor(source, out string) error {
	unix.Umask(0o022)
	wrote := false
	err := filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := out + path[len(source):]
		if entry.IsDir() {
			return os.MkdirAll(target, 0o755)
		}
		want, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if got, err := os.ReadFile(target); err == nil && sha256.Sum256(got) == sha256.Sum256(want) {
			return nil
		}
		wrote = true
		return os.WriteFile(target, want, 0o644)
	})
	if err != nil || !wrote {
		return err
	}
	folder, err := os.Open(out)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(folder.Fd())), folder.Close())
}
