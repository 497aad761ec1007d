// Package durable keeps a program's own files intact across crashes, full disks and concurrent processes.
package durable

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// TemporaryPrefix starts the name of a file that is being written. A crash leaves it behind.
const TemporaryPrefix = ".tmp-"

// WriteFile replaces path atomically. Once it returns, the new content survives a power cut.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	return Write(path, perm, func(file io.Writer) error {
		_, err := file.Write(data)
		return err
	})
}

// Write is WriteFile for content that fill streams. If fill fails, path stays as it was.
func Write(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	dir := filepath.Dir(path)
	temp, err := os.CreateTemp(dir, TemporaryPrefix)
	if err != nil {
		return Explain(dir, err)
	}
	if err = fill(temp); err == nil {
		err = errors.Join(temp.Chmod(perm), temp.Sync())
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(Explain(dir, err), os.Remove(temp.Name()))
	}
	return SyncDir(dir)
}

// SyncDir makes the creations, renames and removals in dir survive a power cut.
func SyncDir(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(Explain(dir, folder.Sync()), folder.Close())
}
