package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"kmaster/internal/base/durable"
)

// unfinished stands in the format file while Build works, so that no daemon takes what a crash leaves for whole.
const unfinished = "unfinished"

// Build makes a data folder where there is none or an empty one, and has fill put in its content.
// If that fails, nothing is left.
func Build(dir, program string, version int, fill func() error) error {
	if dir == "" {
		return errNoFolder
	}
	if entries, err := content(dir); len(entries) > 0 {
		return fmt.Errorf("the data folder %s is not empty (it has %s): name a new or empty one", dir, entries[0].Name())
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer removeIfEmpty(missingFolders(dir))
	lock, err := Open(dir, unfinished, version)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err = fill(); err == nil {
		err = writeFormat(dir, program, version)
	}
	if err != nil {
		return errors.Join(durable.Explain(dir, err), empty(dir))
	}
	return nil
}

// content leaves out what a new file system has by itself.
func content(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "lost+found" }), err
}

// empty removes the format file last, since it is what keeps daemons out.
func empty(dir string) error {
	entries, err := content(dir)
	for _, entry := range entries {
		if entry.Name() != formatFile {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	if err != nil {
		return err
	}
	return os.Remove(filepath.Join(dir, formatFile))
}

// missingFolders lists dir and its parents, as far as they do not exist.
func missingFolders(dir string) (missing []string) {
	for dir = filepath.Clean(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, dir)
	}
	return missing
}

func removeIfEmpty(dirs []string) {
	for _, dir := range dirs {
		_ = os.Remove(dir) // it fails for one that has content
	}
}
