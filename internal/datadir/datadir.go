// Package datadir gives a daemon sole use of a private folder whose format it knows.
package datadir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"kmaster/internal/durable"
)

const (
	formatFile = "format"
	lockFile   = "daemon.lock"
)

var errNoFolder = errors.New("no data folder is given: pass --data-dir")

// Open makes and locks the data folder of the named program. A folder of another program or of a newer format
// is refused untouched.
func Open(dir, program string, version int) (io.Closer, error) {
	if dir == "" {
		return nil, errNoFolder
	}
	if err := makePrivate(dir); err != nil {
		return nil, fmt.Errorf("the data folder %s: %w", dir, err)
	}
	marked, err := checkFormat(filepath.Join(dir, formatFile), program, version)
	if err != nil {
		return nil, fmt.Errorf("the data folder %s: %w", dir, err)
	}
	lock, err := durable.TryLock(filepath.Join(dir, lockFile))
	if errors.Is(err, durable.ErrLocked) {
		return nil, fmt.Errorf("the data folder %s is in use by another %s: stop that one, or give this one its own --data-dir", dir, program)
	}
	if err != nil || marked {
		return lock, err
	}
	if err := writeFormat(dir, program, version); err != nil {
		lock.Close()
		return nil, errors.Join(err, os.Remove(filepath.Join(dir, lockFile)))
	}
	return lock, nil
}

func writeFormat(dir, program string, version int) error {
	return durable.WriteFile(filepath.Join(dir, formatFile), fmt.Appendf(nil, "%s %d\n", program, version), 0o600)
}

// makePrivate closes only a new or empty folder to others: one that is in use may be shared on purpose,
// and what the daemons put in it is private anyway.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	if owner != os.Geteuid() && owner != 0 {
		return fmt.Errorf("it belongs to user %d, who could read and replace the keys in it", owner)
	}
	entries, err := os.ReadDir(dir)
	switch {
	case err != nil:
		return err
	case len(entries) == 0 && owner == os.Geteuid() && info.Mode()&fs.ModeSticky == 0:
		if err := os.Chmod(dir, 0o700); err != nil {
			return err
		}
		return durable.SyncDir(filepath.Dir(dir))
	case info.Mode().Perm()&0o002 != 0:
		return errors.New("anyone can write to it: use a folder of its own, with mode 0700")
	}
	return nil
}

func checkFormat(path, program string, version int) (marked bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var owner string
	var found int
	switch _, err := fmt.Sscan(string(data), &owner, &found); {
	case err != nil:
		return false, fmt.Errorf("its format file is unreadable: %w", err)
	case owner == unfinished:
		return false, errors.New("a restore into it has not finished: if none is running, empty the folder and restore again")
	case owner != program:
		return false, fmt.Errorf("it belongs to %s, not to %s", owner, program)
	case found != version:
		return false, fmt.Errorf("it has format %d, and this %s reads format %d: use a newer %s", found, program, version, program)
	}
	return true, nil
}

// Sub makes a private folder inside a data folder, durably, and returns its path.
func Sub(dir, name string) (string, error) {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", durable.Explain(dir, err)
	}
	return path, durable.SyncDir(dir)
}
